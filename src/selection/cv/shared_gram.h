/* A fold's Gram matrix, from that of all the rows. */
#ifndef LG_SHARED_GRAM_H
#define LG_SHARED_GRAM_H

#include "design/rows.h"
#include "problem/cost.h"
#include "problem/problem.h"

/* Gives the Gram matrix to a fold that was staged without one. Its weights are those of `whole`,
 * which has one, but 0 on the rows held out. */
bool lg_share_gram(lg_problem *fold, const lg_problem *whole, const lg_sample *held_out);

#endif
