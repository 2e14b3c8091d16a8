#include "clients/web/text.h"

#include "base/text.h"
#include "base/util.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

int nr_file_name_read(const char *text, nr_file_name *name, nr_error *error)
{
    if (!text || !*text)
        return nr_fail(error, -EINVAL, "the file has no name; give one, as in ?name=clip.mp4");
    if (strlen(text) > NR_MOST_NAME_BYTES)
        return nr_fail(error, -EINVAL, "the file's name is over %d bytes; shorten it", NR_MOST_NAME_BYTES);
    snprintf(name->text, sizeof name->text, "%s", text);
    nr_make_plain(name->text);
    return 0;
}

nr_extension nr_extension_of(const char *name)
{
    nr_extension extension = {""};
    const char *dot = strrchr(name, '.');
    size_t length = dot ? strlen(dot + 1) : 0;
    if (length && length < sizeof extension.text && strspn(dot + 1, ALPHANUMERIC) == length)
        for (size_t i = 0; i < length; i++)
            extension.text[i] = (char)tolower((unsigned char)dot[1 + i]);
    return extension;
}

nr_file_name nr_result_name(const nr_file_name *input, bool is_partial, const char *extension)
{
    enum { MOST_STEM_BYTES = NR_MOST_NAME_BYTES - sizeof "-nr.partial." - sizeof(nr_extension) };
    const char *stem = input->text + strspn(input->text, ".");
    size_t length = strlen(stem), own = strlen(nr_extension_of(stem).text);
    length = NR_MIN(length - (own ? own + 1 : 0), MOST_STEM_BYTES);
    while (length > 0 && (stem[length] & 0xc0) == 0x80)
        length--;
    nr_file_name name = {""};
    nr_append(name.text, sizeof name.text, "%.*s-nr%s.%s", (int)length, stem, is_partial ? ".partial" : "",
              extension);
    /* To nr-client video, # and % would make it a sequence. */
    for (char *c = name.text; (c = strpbrk(c, "/\\#%")); c++)
        *c = '_';
    return name;
}

void nr_put_attachment(FILE *to, const char *name)
{
    fputs("attachment; filename=\"", to);
    for (const char *c = name; *c; c++)
        fputc(strchr(ALPHANUMERIC "-._ ", *c) ? *c : '_', to);
    fputs("\"; filename*=UTF-8''", to);
    for (const char *c = name; *c; c++)
        fprintf(to, strchr(ALPHANUMERIC "-._", *c) ? "%c" : "%%%02X", (unsigned char)*c);
}

void nr_put_shell_word(FILE *to, const char *word)
{
    if (*word && !word[strspn(word, ALPHANUMERIC "-._/:,+@")]) {
        fputs(word, to);
        return;
    }
    fputc('\'', to);
    /* A backslash goes outside the quotes too, since fish reads it as an escape inside them. */
    for (const char *c = word; *c; c++)
        fprintf(to, *c == '\'' || *c == '\\' ? "'\\%c'" : "%c", *c);
    fputc('\'', to);
}

bool nr_is_loopback_host(const char *host)
{
    const char *colon = strrchr(host, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, DIGITS)];
    size_t length = has_port ? (size_t)(colon - host) : strlen(host);
    char name[INET_ADDRSTRLEN] = "";
    if (length >= sizeof name)
        return false;
    memcpy(name, host, length);
    struct in_addr address;
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

int nr_range_read(const char *header, uint64_t size, nr_byte_range *range)
{
    *range = (nr_byte_range){0, size};
    if (!header || strncasecmp(header, "bytes=", strlen("bytes=")) != 0)
        return 0;
    const char *from = header + strlen("bytes="), *dash = from + strspn(from, DIGITS);
    if (*dash != '-' || dash[1 + strspn(dash + 1, DIGITS)] || (from == dash && !dash[1]))
        return 0;
    /* A number that is too large saturates, which is what it means here. */
    uint64_t last = dash[1] ? strtoull(dash + 1, NULL, 10) : UINT64_MAX;
    uint64_t first = from == dash ? size - NR_MIN(last, size) : strtoull(from, NULL, 10);
    if (from == dash)
        last = UINT64_MAX;
    if (last < first)
        return 0;
    if (first >= size)
        return -ERANGE;
    *range = (nr_byte_range){first, NR_MIN(last, size - 1) - first + 1};
    return 1;
}
