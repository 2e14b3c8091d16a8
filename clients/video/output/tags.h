/* Tags, chapters, and what a container says of a picture. All return 0 or -ENOMEM. */
#pragma once

#include "clients/video/output/container.h"

/* Statistics are left out unless the packets are the same. */
int nr_copy_stream_tags(AVStream *target, const AVStream *source, bool same_packets);

/* A video stream's tags, and its side data. */
int nr_copy_video_tags(const nr_container *container, AVStream *target, const nr_reader *reader,
                       bool keeps_orientation);

/* The file's tags and chapters, cut to the range, once it has all its streams. */
int nr_copy_file_tags(nr_container *container, const nr_reader *reader);

/* Names those of them that a target has no place for. */
void nr_name_lost_tags(const nr_target *target, const nr_media *media);
