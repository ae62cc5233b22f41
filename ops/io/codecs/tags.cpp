#include "ops/io/codecs/tags.hpp"

#include <array>
#include <cmath>

#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

struct Link {
  TagId pointer;
  Directory target;
};

/// Children come before their parents, as they are written.
constexpr auto directory_links = std::to_array<Link>({{{Directory::Exif, 40965}, Directory::Interop},
                                                      {{Directory::Main, 34665}, Directory::Exif},
                                                      {{Directory::Main, 34853}, Directory::Gps}});
constexpr TagId thumbnail_start_tag{Directory::Thumbnail, 513};
constexpr TagId thumbnail_size_tag{Directory::Thumbnail, 514};

/// Of one value. 0 for a type that EXIF lacks.
std::size_t value_size(TagType type) {
  constexpr std::array<std::size_t, 13> sizes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8};
  const auto index = static_cast<std::size_t>(type);
  return index < sizes.size() ? sizes[index] : 0;
}

/// From little-endian to `order`, or back.
Bytes reordered(ByteView value, TagType type, ByteOrder order) {
  constexpr TagType signed_fraction{10};
  const std::size_t word = type == TagType::Fraction || type == signed_fraction ? 4 : value_size(type);
  Bytes bytes = copy_of(value);
  for (std::size_t i = 0; order == ByteOrder::Big && i + word <= bytes.size(); i += word)
    std::ranges::reverse(std::span(bytes).subspan(i, word));
  return bytes;
}

class TagReader {
 public:
  explicit TagReader(ByteView file)
      : file_(file),
        tags_{as_text(file).starts_with("MM") ? ByteOrder::Big : ByteOrder::Little},
        word_(number(2, 2) == 43 ? 8 : 4),
        bytes_left_(file.size()) {}

  [[nodiscard]] std::uint64_t first_directory() const { return number(word_, word_); }
  Tags take() { return std::move(tags_); }

  /// Also reads the directories that it points to. Returns the offset of the one that follows it.
  std::uint64_t read(Directory directory, std::uint64_t offset) {
    if (offset == 0 || offset >= file_.size() || visited_[static_cast<std::size_t>(directory)]) return 0;
    visited_[static_cast<std::size_t>(directory)] = true;
    const std::size_t count_size = word_ == 8 ? 8 : 2;
    std::uint64_t at = offset + count_size;
    for (std::uint64_t left = number(offset, count_size); left > 0 && at < file_.size(); --left) {
      read_entry({directory, static_cast<std::uint16_t>(number(at, 2))}, at);
      at += 4 + 2 * word_;
    }
    return number(at, word_);
  }

 private:
  [[nodiscard]] std::uint64_t number(std::uint64_t at, std::size_t size) const {
    return number_at(file_, at, size, tags_.order);
  }

  void read_entry(TagId id, std::uint64_t at) {
    const auto type = static_cast<TagType>(number(at + 2, 2));
    const std::uint64_t count = number(at + 4, word_);
    const std::uint64_t field = at + 4 + word_;
    const auto* link = std::ranges::find(directory_links, id, &Link::pointer);
    if (link != directory_links.end()) {
      // BigTIFF's own types, from 16, have eight bytes.
      read(link->target, number(field, type >= TagType{16} ? 8 : 4));
      return;
    }
    const std::uint64_t size = std::min(count, file_.size()) * value_size(type);
    const std::uint64_t offset = size <= word_ ? field : number(field, word_);
    const ByteView value = part_of(file_, offset, size);
    if (size == 0 || value.size() < size || size > bytes_left_) return;
    bytes_left_ -= size;
    tags_.entries.emplace(id, Tag{type, reordered(value, type, tags_.order), offset});
  }

  ByteView file_;
  Tags tags_;
  std::size_t word_;        ///< The size of an offset: 8 in BigTIFF.
  std::size_t bytes_left_;  ///< Tags that share their bytes could otherwise take any amount of memory.
  std::array<bool, 5> visited_{};
};

/// Returns where the value starts, which is at an even offset.
std::uint64_t append_value(Bytes& file, ByteView value) {
  file.resize(file.size() + file.size() % 2);
  const std::uint64_t offset = file.size();
  append(file, value);
  return offset;
}

/// Returns its offset, or 0 if it has no tags. It follows its values, so a file that is cut short loses it.
std::uint64_t append_directory(Bytes& file, const Tags& tags, Directory directory, std::uint64_t next = 0) {
  Bytes entries;
  for (const auto& [id, tag] : tags.entries) {
    if (id.directory != directory) continue;
    append_number(entries, id.number, 2, tags.order);
    append_number(entries, static_cast<std::uint16_t>(tag.type), 2, tags.order);
    append_number(entries, tag.value.size() / value_size(tag.type), 4, tags.order);
    Bytes value = reordered(tag.value, tag.type, tags.order);
    if (value.size() <= 4) {
      value.resize(4);
      append(entries, value);
    } else {
      const bool is_in_place = std::ranges::equal(part_of(file, tag.offset, value.size()), value);
      append_number(entries, is_in_place ? tag.offset : append_value(file, value), 4, tags.order);
    }
  }
  if (entries.empty()) return 0;
  Bytes table;
  append_number(table, entries.size() / 12, 2, tags.order);
  append(table, entries);
  append_number(table, next, 4, tags.order);
  return append_value(file, table);
}

}  // namespace

ByteView Tags::bytes(TagId id) const {
  const auto found = entries.find(id);
  return found == entries.end() ? ByteView() : found->second.value;
}

std::string Tags::text(TagId id) const {
  const std::string_view all = as_text(bytes(id));
  const std::string_view first = all.substr(0, all.find('\0'));
  return std::string(first.substr(0, first.find_last_not_of(' ') + 1));
}

double Tags::number(TagId id) const {
  if (!entries.contains(id)) return 0;
  const Tag& tag = entries.at(id);
  const auto word = [&](std::size_t at, std::size_t size) {
    return static_cast<double>(number_at(tag.value, at, size, ByteOrder::Little));
  };
  if (tag.type != TagType::Fraction) return word(0, std::min<std::size_t>(value_size(tag.type), 4));
  return word(4, 4) == 0 ? 0 : word(0, 4) / word(4, 4);
}

void Tags::set_text(TagId id, std::string_view text) {
  Tag& tag = entries[id] = {TagType::Text, copy_of(as_view(text))};
  tag.value.push_back({});
}

void Tags::set_number(TagId id, TagType type, double number) {
  Tag& tag = entries[id] = {type};
  const bool is_fraction = type == TagType::Fraction;
  const std::uint64_t denominator = is_fraction && number < 1e5 && number != std::floor(number) ? 10000 : 1;
  const double numerator = std::min<double>(number * static_cast<double>(denominator), UINT32_MAX);
  append_number(tag.value, std::llround(numerator), type == TagType::Short ? 2 : 4, ByteOrder::Little);
  if (is_fraction) append_number(tag.value, denominator, 4, ByteOrder::Little);
}

Tags read_exif(ByteView block) {
  if (as_text(block).starts_with("Exif")) block = part_of(block, 6);
  if (!as_text(block).starts_with("II") && !as_text(block).starts_with("MM")) return {};
  TagReader reader(block);
  reader.read(Directory::Thumbnail, reader.read(Directory::Main, reader.first_directory()));
  Tags tags = reader.take();
  tags.thumbnail = copy_of(part_of(block, static_cast<std::size_t>(tags.number(thumbnail_start_tag)),
                                   static_cast<std::size_t>(tags.number(thumbnail_size_tag))));
  tags.entries.erase(thumbnail_start_tag);
  tags.entries.erase(thumbnail_size_tag);
  return tags;
}

Tags read_page_tags(ByteView file, std::uint64_t offset) {
  TagReader reader(file);
  reader.read(Directory::Main, offset);
  return reader.take();
}

Bytes exif_block(const Tags& tags) {
  Bytes block;
  if (tags.entries.empty()) return block;
  append(block, tags.order == ByteOrder::Big ? "MM" : "II");
  append_number(block, 42, 2, tags.order);
  block.resize(8);
  // Many maker notes point into themselves from the start of the block, so they must stay where they were.
  const auto note = tags.entries.find(maker_note_tag);
  if (note != tags.entries.end() && note->second.offset >= block.size() && note->second.offset < 1 << 14) {
    block.resize(note->second.offset);
    append(block, note->second.value);
  }
  append_tags(block, tags);
  return block;
}

void append_tags(Bytes& file, const Tags& tags) {
  Tags linked = tags;
  const auto set_long = [&](TagId id, std::uint64_t number) {
    if (number != 0) linked.set_number(id, TagType::Long, static_cast<double>(number));
  };
  for (const Link& link : directory_links)
    set_long(link.pointer, append_directory(file, linked, link.target));
  std::uint64_t thumbnail = 0;
  if (!tags.thumbnail.empty()) {
    set_long(thumbnail_start_tag, append_value(file, tags.thumbnail));
    set_long(thumbnail_size_tag, tags.thumbnail.size());
    thumbnail = append_directory(file, linked, Directory::Thumbnail);
  }
  Bytes first;
  append_number(first, append_directory(file, linked, Directory::Main, thumbnail), 4, tags.order);
  if (file.size() > UINT32_MAX) fail(ErrorCode::LimitExceeded, "a TIFF holds at most 4 GB; write .npy");
  std::ranges::copy(first, file.begin() + 4);
}

}  // namespace tessera::io
