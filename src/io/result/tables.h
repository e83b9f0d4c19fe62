/* The CSV files of a result. */
#ifndef LG_IO_RESULT_TABLES_H
#define LG_IO_RESULT_TABLES_H

#include "io/result/outcome.h"

/* The text of a part's path.csv or targets.csv, folds.csv and stability.csv. */
typedef bool lg_table_writer(FILE *stream, const lg_result_part *part, lassogrid_error *error);
lg_table_writer lg_write_path_table, lg_write_folds_table, lg_write_stability_table;

/* All parts' path.csv, targets.csv or stability.csv as one table. Where there are several targets
 * or l1_ratios, the first columns name them. */
bool lg_write_all_parts(FILE *stream, const lg_outcome *outcome, lassogrid_error *error);

typedef struct {
    double value;
    int64_t index;
} lg_sorted_value;

/* The values from the largest, and equal ones in their order. The caller frees the list. */
lg_sorted_value *lg_sort_falling(const double *values, int64_t count, lassogrid_error *error);

/* The selected groups, or without groups the features, from the most frequent. An index is that of
 * a group's first feature. The caller frees the list. */
lg_sorted_value *lg_list_stable(const lg_result_part *part, int64_t *count, lassogrid_error *error);

#endif
