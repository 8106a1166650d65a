# shellcheck shell=sh
# Runs one of the pip_*.py scripts. With a base's Python, TOOLS is where the locked pip lies.

"$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 9))' || {
    printf '%s\n' "the base has $("$PYTHON" -V), and the locked pip needs 3.9 or later" \
        "use a newer base, or add python3 to \`packages\`" >/out/refusal
    exit
}
export PYTHONDONTWRITEBYTECODE=1 PYTHONHASHSEED=0 PYTHONNOUSERSITE=1 PYTHONUTF8=1
export PYTHONPATH="${TOOLS:+$TOOLS/usr/lib/python3/dist-packages}"
exec "$PYTHON" "/kit/steps/pip_$TASK.py"
