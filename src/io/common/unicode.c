#include "io/common/unicode.h"

#include "io/common/cells.h"

#include <iconv.h>
#include <stdlib.h>
#include <utf8proc.h>

/* Of UTF-8 for a byte of another encoding. Pages that stay untouched take no memory. */
enum { MOST_BYTES = 4 };

static bool has_line_break(const lg_file *file) {
    return lg_line_end(file->start, file->end) < file->end;
}

bool lg_decode(lg_file *file, const char *encoding, lassogrid_error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return lg_refuse(error, "--encoding: '%.80s' is not one of those that 'iconv --list' names",
                         encoding);
    }
    size_t left = (size_t)(file->end - file->start), room = MOST_BYTES * left;
    char *text = lg_allocate_zeroed((int64_t)left, MOST_BYTES, 1, error);
    char *from = (char *)file->start, *to = text;
    const bool ok = text && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    const char *path = file->path;
    const bool had_lines = has_line_break(file);
    lg_file_close(file);
    *file = (lg_file){path, text, to, .mapped = false};
    if (ok && had_lines && !has_line_break(file)) {
        return lg_refuse(error, "%s has no line breaks as %.80s, so --encoding is wrong for it",
                         path, encoding);
    }
    return ok || (text && lg_refuse_at(error, file, to, "the text is not %.80s", encoding));
}

bool lg_normalise(const char *text, lg_normal_form form, char **normal, lassogrid_error *error) {
    *normal = NULL;
    const unsigned char *at = (const unsigned char *)text;
    while (*at && *at < 0x80) {
        at++;
    }
    const int options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                        (form != LG_NFC ? UTF8PROC_COMPAT : 0) |
                        (form == LG_FOLDED ? UTF8PROC_CASEFOLD : 0);
    return !*at ||
           utf8proc_map((const utf8proc_uint8_t *)text, 0, (utf8proc_uint8_t **)normal, options) !=
               UTF8PROC_ERROR_NOMEM ||
           lg_out_of_memory(error);
}
