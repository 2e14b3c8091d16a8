/* EXIF data, which is laid out as a TIFF file is. It is changed in place, since a maker's notes hold offsets
 * that no library knows, and break when they are moved. Damaged data reads as absent. */
#pragma once

#include "base/file.h"
#include "base/picture.h"

enum { NR_EXIF_DIRECTORY = 0x8769, NR_GPS_DIRECTORY = 0x8825 };

typedef struct nr_tiff_entry {
    uint16_t tag, type;
    uint64_t count;
    nr_mapping value; /* in the file, and in its byte order */
} nr_tiff_entry;

uint64_t nr_tiff_first_directory(nr_mapping tiff);
bool nr_tiff_find(nr_mapping tiff, uint64_t directory, uint16_t tag, nr_tiff_entry *entry);

/* The first value of an entry, or 0. */
double nr_tiff_number(nr_mapping tiff, uint64_t directory, uint16_t tag);

/* A whole number of 1 to 8 bytes in the file's byte order, or 0 past its end. */
uint64_t nr_tiff_load(nr_mapping tiff, uint64_t offset, size_t bytes);

/* The tags of a TIFF's own directory that describe the picture rather than its storage. It ends with 0. */
extern const uint16_t nr_descriptive_tags[];

/* Those tags and the directories of EXIF and GPS, as EXIF data; or nothing, if there are none. */
int nr_exif_from_tiff(nr_mapping tiff, uint64_t directory, nr_mapping *exif, nr_error *error);

/* Keeps EXIF data, less the "Exif" that some files put before it. */
int nr_exif_keep(nr_mapping *exif, const uint8_t *data, size_t bytes, nr_error *error);

/* EXIF data that has nothing else. */
int nr_exif_of_resolution(const double dpi[2], nr_mapping *exif, nr_error *error);

/* From 1 to 8, or 0. */
int nr_exif_orientation(nr_mapping exif);
void nr_exif_resolution(nr_mapping exif, double dpi[2]);

/* These make the data tell of an upright picture of that size. The thumbnail, which would not, is erased. */
void nr_exif_set_upright(nr_mapping exif, nr_size size);
void nr_xmp_set_upright(nr_mapping xmp);
