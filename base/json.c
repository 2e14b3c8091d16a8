#include "base/json.h"

#include "base/text.h"

#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* Each returns the text after what it has passed over, or NULL if that is malformed. */

static const char *skip_character(const char *text)
{
    return nr_next_character(&text) >= ' ' ? text : NULL;
}

static const char *skip_string(const char *text)
{
    for (text++; text && *text != '"'; text = skip_character(text + (*text == '\\')))
        if (strncmp(text, "\\u0000", 6) == 0)
            return NULL;
    return text ? text + 1 : NULL;
}

static const char *skip_number(const char *text)
{
    text += *text == '-';
    size_t digits = strspn(text, DIGITS);
    if (digits == 0 || (digits > 1 && *text == '0') ||
        (text[digits] == '.' && !strspn(text + digits + 1, DIGITS)))
        return NULL;
    return text + strspn(text, DIGITS ".eE+-");
}

static const char *skip_token(const char *text)
{
    if (*text == '"')
        return skip_string(text);
    if (strchr(DIGITS "-", *text))
        return skip_number(text);
    return (*text >= ' ' && *text <= '~') || strchr("\t\n\r", *text) ? text + 1 : NULL;
}

cJSON *nr_parse_json_object(const char *text, size_t length)
{
    const char *rest = text;
    while (rest && *rest)
        rest = skip_token(rest);
    cJSON *json = rest == text + length ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
    if (cJSON_IsObject(json))
        return json;
    cJSON_Delete(json);
    return NULL;
}

cJSON *nr_parse_json_bytes(const void *bytes, size_t length)
{
    char *text = calloc(1, length + 1);
    cJSON *object = text ? nr_parse_json_object(memcpy(text, bytes, length), length) : NULL;
    free(text);
    return object;
}

bool nr_is_printable(const char *text)
{
    while ((unsigned char)*text >= ' ' && *text != 0x7f)
        text++;
    return !*text;
}

void nr_json_add_bytes(cJSON *object, const char *key, const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *valid = malloc(strlen(text) * strlen(replacement) + 1), *end = valid;
    if (!valid)
        return;
    while (*text) {
        const char *next = (uint8_t)*text < 0x80 ? text + 1 : skip_character(text);
        end = next ? mempcpy(end, text, (size_t)(next - text)) : stpcpy(end, replacement);
        text = next ? next : text + 1;
    }
    *end = '\0';
    cJSON_AddStringToObject(object, key, valid);
    free(valid);
}

cJSON *nr_json_float(float value)
{
    char text[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == value)
            break;
    }
    return cJSON_CreateNumber(strtod(text, NULL));
}

void nr_json_add(cJSON *object, const char *key, cJSON *item)
{
    if (!cJSON_AddItemToObject(object, key, item))
        cJSON_Delete(item);
}
