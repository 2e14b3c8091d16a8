#include "base/text.h"

#include <stdbool.h>
#include <string.h>

int32_t nr_next_character(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = (uint8_t) * *text;
    const char *rest = ++*text;
    if ((code & 0xc0) == 0x80 || code >= 0xf8)
        return -1;
    int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    code &= more ? 0x3fU >> more : 0x7fU;
    for (int i = 0; i < more; i++, rest++) {
        if ((*rest & 0xc0) != 0x80)
            return -1;
        code = code << 6 | (*rest & 0x3fU);
    }
    if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return -1;
    *text = rest;
    return (int32_t)code;
}

static bool is_plain(int32_t code)
{
    bool is_control = code < ' ' || (code >= 0x7f && code <= 0x9f);
    bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !is_control && !breaks_or_reorders;
}

void nr_make_plain(char *text)
{
    for (const char *rest = text; *rest;) {
        const char *start = rest;
        bool is_kept = is_plain(nr_next_character(&rest));
        size_t bytes = is_kept ? (size_t)(rest - start) : 1;
        memmove(text, is_kept ? start : "?", bytes);
        text += bytes;
    }
    *text = '\0';
}
