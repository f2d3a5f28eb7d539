/* Takes the place of the bundled page in a build without esbuild. */
#include "server/page.h"

const struct str page_html = {"", 0}, page_script = {"", 0}, page_style = {"", 0}, page_standalone = {"", 0};
