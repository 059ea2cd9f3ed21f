/* One line on standard error for each event. Any thread but a worker. */
#pragma once

enum log_level { LEVEL_ERROR, LEVEL_WARNING, LEVEL_INFO };

void log_write(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_error(...) log_write(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
