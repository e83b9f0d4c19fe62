#include "io/frame/foreign.h"

#include "io/common/cells.h"

#include <strings.h>

#define UNPACK "unpack it first, or pipe it in as -"
#define CONVERT "save it as CSV or .npy"
#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *format, *remedy;
} FORMATS[] = {
    {MAGIC("\xFD"
           "7zXZ\0"),
     "compressed with xz", UNPACK},
    {MAGIC("BZh91AY"), "compressed with bzip2", UNPACK},
    {MAGIC("\x28\xB5\x2F\xFD"), "compressed with zstd", UNPACK},
    {MAGIC("\x04\x22\x4D\x18"), "compressed with lz4", UNPACK},
    {MAGIC("7z\xBC\xAF"), "a 7-Zip archive", UNPACK},
    {MAGIC("Rar!\x1A"), "a RAR archive", UNPACK},
    {MAGIC("PAR1\x15"), "a Parquet file", CONVERT},
    {MAGIC("ARROW1\0"), "an Arrow or Feather file", CONVERT},
    {MAGIC("\x89HDF"), "an HDF5 file", CONVERT},
    {MAGIC("\xD0\xCF\x11\xE0"), "an Excel .xls workbook", CONVERT},
    {MAGIC("X\n\0\0"), "an R .rds file", CONVERT},
    {MAGIC("RDX2\nX\n"), "an R .RData file", CONVERT},
    {MAGIC("RDX3\nX\n"), "an R .RData file", CONVERT},
    {MAGIC("$FL2@"), "an SPSS .sav file", CONVERT},
    {MAGIC("<stata_dta>"), "a Stata .dta file", CONVERT},
    {MAGIC("HEADER RECORD*"), "a SAS transport file", CONVERT},
    {MAGIC("\0\0\0\0\0\0\0\0\0\0\0\0\xC2\xEA\x81\x60"), "a SAS .sas7bdat file", CONVERT},
    {MAGIC("MATLAB 5.0 MAT"), "a MATLAB .mat file", CONVERT},
    {MAGIC("MATLAB 7.3 MAT"), "a MATLAB .mat file", CONVERT},
    {MAGIC("SQLite format"), "an SQLite database", CONVERT},
    {MAGIC("\x80\x04\x95"), "a Python pickle", CONVERT},
    {MAGIC("\x80\x05\x95"), "a Python pickle", CONVERT},
    {MAGIC("{\""), "JSON", CONVERT},
    {MAGIC("{\n"), "JSON", CONVERT},
    {MAGIC("[{"), "JSON", CONVERT},
    {MAGIC("[\n"), "JSON", CONVERT},
    {MAGIC("<?xml"), "XML", CONVERT},
    {MAGIC("<!DOCTYPE"), "a web page", "download the data itself"},
    {MAGIC("##fileformat=VCF"), "a VCF file", "convert it with plink2 --make-bed"},
};

/* Its first line that is no comment names a relation. */
static bool is_arff(const lg_file *file) {
    static const char RELATION[] = "@relation";
    lg_cursor cursor = lg_file_cursor(file, LG_NO_SEPARATOR);
    while (lg_find_row(&cursor) && *cursor.at == '%') {
        cursor.at = lg_line_end(cursor.at, cursor.end);
    }
    return cursor.end - cursor.at > (int64_t)strlen(RELATION) &&
           strncasecmp(cursor.at, RELATION, strlen(RELATION)) == 0;
}

static bool is_tar(const lg_file *file) {
    enum { MAGIC_PLACE = 257, HEADER_BYTES = 512 };
    return file->end - file->start >= HEADER_BYTES && file->start[MAGIC_PLACE - 1] == '\0' &&
           memcmp(file->start + MAGIC_PLACE, MAGIC("ustar")) == 0;
}

bool lg_check_not_foreign(const lg_file *file, lassogrid_error *error) {
    for (size_t k = 0; k < sizeof FORMATS / sizeof *FORMATS; k++) {
        if ((size_t)(file->end - file->start) >= FORMATS[k].length &&
            memcmp(file->start, FORMATS[k].magic, FORMATS[k].length) == 0) {
            return lg_refuse(error, "%s is %s, which is not read; %s", file->path,
                             FORMATS[k].format, FORMATS[k].remedy);
        }
    }
    if (is_tar(file)) {
        return lg_refuse(error, "%s is a tar archive, which is not read; " UNPACK, file->path);
    }
    return !is_arff(file) ||
           lg_refuse(error, "%s is an ARFF file, which is not read; " CONVERT, file->path);
}
