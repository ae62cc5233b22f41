#pragma once

// Directories of tags, which a TIFF file, an EXIF block and a JPEG's list of pictures all consist of. libexif
// cannot read or write those of a TIFF file, libtiff moves only the tags that it knows, and Exiv2 is GPL.

#include <map>

#include "ops/io/codecs/bytes.hpp"

namespace tessera::io {

enum class Directory { Main, Exif, Gps, Interop, Thumbnail };

struct TagId {
  Directory directory;
  std::uint16_t number;
  auto operator<=>(const TagId&) const = default;
};

inline constexpr TagId description_tag{Directory::Main, 270};
inline constexpr TagId orientation_tag{Directory::Main, 274};
inline constexpr TagId x_resolution_tag{Directory::Main, 282};
inline constexpr TagId y_resolution_tag{Directory::Main, 283};
inline constexpr TagId resolution_unit_tag{Directory::Main, 296};
inline constexpr TagId maker_note_tag{Directory::Exif, 37500};

enum class TagType : std::uint16_t { Byte = 1, Text = 2, Short = 3, Long = 4, Fraction = 5, Opaque = 7 };

struct Tag {
  TagType type = TagType::Opaque;
  Bytes value;               ///< Little-endian, whatever the file is.
  std::uint64_t offset = 0;  ///< Where the file had the value.
};

/// The tags of one picture, without those that only point to its directories and its thumbnail.
struct Tags {
  ByteOrder order = ByteOrder::Little;
  std::map<TagId, Tag> entries;
  Bytes thumbnail;

  /// These give nothing, or 0, for a tag that is missing.
  [[nodiscard]] ByteView bytes(TagId id) const;
  [[nodiscard]] std::string text(TagId id) const;
  [[nodiscard]] double number(TagId id) const;

  void set_text(TagId id, std::string_view text);
  /// `type` is Short, Long or Fraction.
  void set_number(TagId id, TagType type, double number);
};

/// Those of an EXIF block, with or without its "Exif" prefix. Damaged tags are left out: they cost no pixel.
Tags read_exif(ByteView block);
/// Those of the page whose directory is at `offset` in a TIFF file.
Tags read_page_tags(ByteView file, std::uint64_t offset);

/// An EXIF block without the prefix, or nothing if there are no tags.
Bytes exif_block(const Tags& tags);
/// Adds the directories to a TIFF file of the tags' byte order, and points its header at them.
void append_tags(Bytes& file, const Tags& tags);

}  // namespace tessera::io
