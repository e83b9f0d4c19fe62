/* The modelled machine's clock. The library runs on one thread here, part after part, and each
 * part's processor time is taken as that of one of the machine's cores. */
#ifndef GPU_MODEL_CLOCK_H
#define GPU_MODEL_CLOCK_H

enum { MODEL_CORES = 16 };

/* Seconds. Of parts that would run at once, only the longest one's latency and host time count; but
 * the card and the bus serve them in turn. */
typedef struct {
    double bus, card, latency; /* modelled */
    double host;               /* measured */
} elapsed;

static inline double seconds_of(elapsed e) { return e.bus + e.card + e.latency + e.host; }

void reset_clock(void);
elapsed read_clock(void);
void advance_clock(elapsed by);

/* The host's time does not count from the one to the other, where the CPU stands in for the card.
 */
void pause_host(void);
void resume_host(void);

#endif
