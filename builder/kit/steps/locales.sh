# shellcheck shell=sh
# Compiles the locales in $LOCALES, such as de_DE.UTF-8 or sr_RS@latin, from /usr/share/i18n.

mkdir -p /out/usr/lib/locale
for name in $LOCALES; do
    charmap=$(echo "$name" | sed -n 's/^[^.]*\.\([^@]*\).*/\U\1/p' | sed 's/^UTF8$/UTF-8/; s/^ISO-*8859-*/ISO-8859-/')
    charmap=${charmap:-$(awk -v name="$name" '$1 == name { print $2 }' /usr/share/i18n/SUPPORTED)}
    localedef --no-archive -i "$(echo "$name" | sed 's/\.[^@]*//')" -f "${charmap:-UTF-8}" \
        "/out/usr/lib/locale/$name"
done
