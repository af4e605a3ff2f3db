/* $caption

   A row is an array of STEADFIT_INPUTS doubles, in the order of `inputs` below. NAN is an empty
   cell, yes is 1 and no is 0, a date is days since the start of 1970, and a category is what
   steadfit_level gives. Nothing here allocates memory or keeps state. */
#include <math.h>

#ifdef __FAST_MATH__
#error "An empty cell is NAN, so compile this without -ffast-math."
#endif

#define STEADFIT_INPUTS $n_inputs
#define STEADFIT_CLASSES $n_classes
#define STEADFIT_EXPOSURE $exposure
enum { STEADFIT_OK, STEADFIT_EMPTY, STEADFIT_FAR, STEADFIT_UNKNOWN, STEADFIT_BROKEN };

/* The prediction, or the position of the class. NAN for a row that the model refuses. */
#if STEADFIT_EXPOSURE
double steadfit_predict(const double *row, double exposure);
#else
double steadfit_predict(const double *row);
#endif
/* STEADFIT_OK, or the row's first fault. Unless `input` is null, it gets the input at fault. */
int steadfit_status(const double *row, int *input);
/* The cell for a category's label in UTF-8; -1 if it is unknown. */
double steadfit_level(int input, const char *label);
/* Null if there is no such input. */
const char *steadfit_input_name(int input);
#if STEADFIT_CLASSES
const char *steadfit_class_name(int position);
/* Writes STEADFIT_CLASSES numbers. */
void steadfit_probabilities(const double *row, double *probabilities);
#endif

#ifndef STEADFIT_HEADER /* define it to include this file as its own header */

enum { SCORES = $n_scores, SUMS = $n_sums, REFUSES_INFINITY = $strict };
struct input {
    const char *name;
    int is_text, may_be_empty;
    double least, greatest; /* that are ok */
    double low, high;       /* its limits */
    const double *codes;    /* that mean "no value", up to a NAN */
};
struct label { int input, level; const char *text; };
struct line { int input; double fill, low, high, weights[SCORES]; };
/* An entry for each knot or, without knots, for each level; and one more for any other cell. */
struct axis { int input, size; const double *knots; };
struct table { struct axis first, second; const double *entries; };
struct related { int input; double centre, scale, weights[SUMS]; };

/* A list ends at the input -1. */
static const struct input inputs[] = {$inputs
};
static const struct label labels[] = {$labels
    {-1, 0, 0}
};
static const double intercept[] = $intercept;
static const struct line lines[] = {$lines
    {-1, 0, 0, 0, {0}}
};
static const struct table tables[] = {$tables
    {{-1, 0, 0}, {0, 0, 0}, 0}
};
static const struct related relation[] = {$relation
    {-1, 0, 0, {0}}
};

static double clip(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

static double cell(const double *row, int input)
{
    for (const double *code = inputs[input].codes; code && !isnan(*code); code++)
        if (row[input] == *code) return NAN;
    return row[input];
}

/* The entry at or below the cell, and how far the cell is on its way to the next one. */
static int locate(const struct axis *axis, const double *row, double *past)
{
    double value = cell(row, axis->input);
    int at = 0;
    *past = 0;
    if (!axis->knots) return value >= 0 && value < axis->size ? (int)value : axis->size;
    if (!isfinite(value)) return axis->size;
    while (at + 1 < axis->size && value >= axis->knots[at + 1]) at++;
    if (at + 1 < axis->size && value > axis->knots[at])
        *past = (value - axis->knots[at]) / (axis->knots[at + 1] - axis->knots[at]);
    return at;
}

static double score(const double *row, int which)
{
    double sum = intercept[which];
    for (int input = 0; input < STEADFIT_INPUTS; input++)
        if (REFUSES_INFINITY && isinf(cell(row, input))) return NAN;
    for (const struct line *line = lines; line->input >= 0; line++) {
        double value = cell(row, line->input);
        value = clip(isfinite(value) ? value : line->fill, line->low, line->high);
        sum += line->weights[which] * value;
    }
    for (const struct table *table = tables; table->first.input >= 0; table++) {
        double down, along;
        int top = locate(&table->first, row, &down), left = locate(&table->second, row, &along);
        for (int i = 0; i <= (down > 0); i++)
            for (int j = 0; j <= (along > 0); j++) {
                long at = (long)(top + i) * (table->second.size + 1) + left + j;
                double share = (i ? down : 1 - down) * (j ? along : 1 - along);
                sum += share * table->entries[at * SCORES + which];
            }
    }
    return clip(sum, $score_limits);
}

#if STEADFIT_CLASSES
static const char *const classes[] = $classes;

/* Of two classes, the first one's score is 0. Returns the first with the highest. */
static int class_scores(const double *row, double *scores)
{
    int best = 0;
    for (int at = 0; at < STEADFIT_CLASSES; at++) {
        scores[at] = SCORES > 1 ? score(row, at) : at ? score(row, 0) : 0;
        if (scores[at] > scores[best]) best = at;
    }
    return best;
}

const char *steadfit_class_name(int position)
{
    return position >= 0 && position < STEADFIT_CLASSES ? classes[position] : 0;
}

void steadfit_probabilities(const double *row, double *probabilities)
{
    double highest = probabilities[class_scores(row, probabilities)], total = 0;
    for (int at = 0; at < STEADFIT_CLASSES; at++)
        total += probabilities[at] = exp(probabilities[at] - highest);
    for (int at = 0; at < STEADFIT_CLASSES; at++) probabilities[at] /= total;
}
#endif

#if STEADFIT_EXPOSURE
double steadfit_predict(const double *row, double exposure)
{
    return exposure > 0 && isfinite(exposure) ? exp(score(row, 0) + log(exposure)) : NAN;
}
#else
double steadfit_predict(const double *row)
{
    double first = score(row, 0);
    if (isnan(first)) return NAN;
    return $prediction;
}
#endif

int steadfit_status(const double *row, int *input)
{
    double sums[SUMS] = {0}, square = 0, most = 0;
    int ignored;
    if (!input) input = &ignored;
    for (*input = 0; *input < STEADFIT_INPUTS; ++*input) {
        const struct input *own = &inputs[*input];
        double value = cell(row, *input);
        if (isnan(value) && !own->may_be_empty) return STEADFIT_EMPTY;
        if (value < own->least || value > own->greatest)
            return own->is_text ? STEADFIT_UNKNOWN : STEADFIT_FAR;
    }
    *input = -1;
    for (const struct related *own = relation; own->input >= 0; own++) {
        double value = clip(cell(row, own->input), inputs[own->input].low, inputs[own->input].high);
        for (int at = 0; at < SUMS; at++)
            sums[at] += own->weights[at] * (value - own->centre) / own->scale;
    }
    for (int at = 0; at < SUMS; at++) square += sums[at] * sums[at];
    if (!(square > 1)) return STEADFIT_OK;
    for (const struct related *own = relation; own->input >= 0; own++) {
        double along = 0, size = $huge_slip;
        for (int at = 0; at < SUMS; at++) {
            along += own->weights[at] * sums[at];
            size += own->weights[at] * own->weights[at];
        }
        if (along * along / size > most) {
            most = along * along / size;
            *input = own->input;
        }
    }
    return STEADFIT_BROKEN;
}

double steadfit_level(int input, const char *label)
{
    if (!label) label = "";
    for (const struct label *known = labels; known->input >= 0; known++) {
        long at = 0;
        if (known->input != input) continue;
        while (label[at] && label[at] == known->text[at]) at++;
        if (label[at] == known->text[at]) return known->level < 0 ? (double)NAN : known->level;
    }
    return -1;
}

const char *steadfit_input_name(int input)
{
    return input >= 0 && input < STEADFIT_INPUTS ? inputs[input].name : 0;
}

#endif
