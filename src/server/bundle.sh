#!/bin/sh
# Bundles the page and writes it as C, for page.h.
# usage: bundle.sh ESBUILD UI_FOLDER OUTPUT DEPFILE
set -eu
esbuild=$1 ui=$2 output=$3 depfile=$4
work=$output.parts
mkdir -p "$work"

"$esbuild" "$ui/src/main.ts" --bundle --minify --format=esm --target=es2022 --log-level=warning --outdir="$work"

policy_hash() {
    printf "'sha256-%s'" "$(sha256sum < "$1" | cut -c1-64 | tr a-f A-F | basenc --base16 -d | base64)"
}

# index.html, with the lines that load the script and the style replaced by what they load.
standalone() {
    while IFS= read -r line; do
        case $line in
        *'<meta charset'*)
            printf '%s\n<meta http-equiv="Content-Security-Policy" content="%s">\n' "$line" \
                "default-src 'none'; script-src $(policy_hash "$work/main.js"); style-src $(policy_hash "$work/main.css"); img-src data:; base-uri 'none'; form-action 'none'"
            ;;
        *'"main.css"'*) printf '<style>'; cat "$work/main.css"; echo '</style>' ;;
        *'"main.js"'*) printf '<script type="module">'; cat "$work/main.js"; echo '</script>' ;;
        *) printf '%s\n' "$line" | sed 's,</body>,,; s,</html>,,' ;;
        esac
    done < "$ui/index.html"
}

embed() {
    echo "static const unsigned char $1_bytes[] = {"
    od -An -v -tu1 "$2" | sed 's/[0-9][0-9]*/&,/g'
    echo "};"
    echo "const struct str $1 = {(const char *)$1_bytes, sizeof($1_bytes)};"
}

standalone > "$work/standalone.html"
{
    echo '#include "server/page.h"'
    embed page_html "$ui/index.html"
    embed page_script "$work/main.js"
    embed page_style "$work/main.css"
    embed page_standalone "$work/standalone.html"
} > "$output"

# With the folders, so that a new file counts as a change.
echo "$output: $(find "$ui" | sed 's/ /\\ /g' | tr '\n' ' ')" > "$depfile"
