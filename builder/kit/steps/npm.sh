# shellcheck shell=sh
# Installs the tarballs in /in beneath /out, as /in/package-lock.json lays them out.

export npm_config_offline=true npm_config_ignore_scripts=true npm_config_audit=false \
    npm_config_fund=false npm_config_update_notifier=false
exec node /kit/steps/npm.js
