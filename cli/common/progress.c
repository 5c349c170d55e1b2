#include "cli/common/progress.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BAR_COLUMNS = 20,
    USUAL_COLUMNS = 80
};

static char *count_format(double count)
{
    if (count >= 1e6) {
        return g_strdup_printf("%.1fM", count / 1e6);
    }
    return count >= 1e4 ? g_strdup_printf("%.0fk", count / 1e3) : g_strdup_printf("%.0f", count);
}

char *progress_format(uint64_t rows, uint64_t expected_rows, double rows_per_second)
{
    const double share = (double)rows / (double)MAX(expected_rows, MAX(rows, 1));
    g_autofree char *bar = g_strnfill(BAR_COLUMNS, '-');
    g_autofree char *done = count_format((double)rows);
    g_autofree char *total = count_format((double)expected_rows);
    g_autofree char *rate = count_format(rows_per_second);
    g_autofree char *left = rows_per_second > 0
                                ? text_duration((double)(MAX(expected_rows, rows) - rows) / rows_per_second)
                                : g_strdup("?");

    memset(bar, '#', (size_t)(share * BAR_COLUMNS));
    return g_strdup_printf("[%s] %d%%  %s of %s rows  %s rows/s  %s left", bar, (int)(share * 100), done, total, rate,
                           left);
}

bool progress_is_visible(void)
{
    return isatty(STDERR_FILENO) == 1;
}

static void draw(ProgressBar *bar, const char *text)
{
    struct winsize size = {0};
    const long columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
    g_autofree char *printable = text_printable(text, strcspn(text, "\n"));
    g_autofree char *line = g_utf8_substring(printable, 0, MIN(columns - 1, g_utf8_strlen(printable, -1)));

    if (progress_is_visible() && (bar->is_drawn || line[0] != '\0')) {
        (void)fprintf(stderr, "\r%s\033[K", line);
        bar->is_drawn = line[0] != '\0';
    }
}

void progress_show(ProgressBar *bar, const Pb__LoadProgress *load, const char *note)
{
    if (load == NULL || load->estimated_rows == 0) {
        bar->since_ms = 0;
        draw(bar, note);
        return;
    }
    if (bar->since_ms == 0 || load->rows < bar->since_rows) {
        bar->since_ms = clock_ms();
        bar->since_rows = load->rows;
    }
    const double seconds = (double)(clock_ms() - bar->since_ms) / 1000;
    g_autofree char *line = progress_format(load->rows, load->estimated_rows,
                                            seconds > 0 ? (double)(load->rows - bar->since_rows) / seconds : 0);
    g_autofree char *place = g_strdup_printf("%s, %s  %s", load->spoke, load->table, line);
    draw(bar, load->spoke[0] != '\0' ? place : line);
}

void progress_erase(ProgressBar *bar)
{
    draw(bar, "");
}
