/* The files that a compile saw, saved so that it can be replayed on another machine.
 *
 * They go in files/ under plain names, wherever they came from. The index has a line for each path
 * that was found: the copy's name, a tab, and the path, percent-encoded. */
#pragma once

#include "proto/format/file_list.h"

#define RECORDING_INDEX "files.tsv"

/* Writes @files, which hold their contents, and their index into @directory. */
void recording_save(const struct file_list *files, const char *directory);

/* Reads the files that the index at @path lists, as they are now. */
struct file_list recording_load(const char *path);
