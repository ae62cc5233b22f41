#include "ops/io/codecs/metadata.hpp"

#include <glib.h>

#include <array>
#include <cmath>
#include <ctime>

#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

/// One thing, as each kind of metadata names it.
struct Fact {
  TagId tag;
  const char* keyword;  ///< In `Metadata::texts`.
  std::array<const char*, 3> xmp_names;
  int iptc_dataset = -1;
};

constexpr TagId changed_tag{Directory::Main, 306};
constexpr TagId taken_tag{Directory::Exif, 36867};

constexpr auto known_facts = std::to_array<Fact>({
    {{Directory::Main, 269}, "Title", {"dc:title"}, 5},
    {description_tag, "Description", {"dc:description"}, 120},
    {{Directory::Main, 271}, "Make", {"tiff:Make"}},
    {{Directory::Main, 272}, "Model", {"tiff:Model"}},
    {{Directory::Main, 272}, "Source", {}},
    {{Directory::Main, 315}, "Author", {"dc:creator"}, 80},
    {{Directory::Main, 33432}, "Copyright", {"dc:rights"}, 116},
    {taken_tag, "Creation Time", {"exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"}, 55},
});

/// Whether the tag is still true of a picture that was changed and stored anew.
bool outlives_the_pixels(TagId id) {
  // Names, dates, the copyright, and Windows' ratings and texts. The rest tell how pixels are stored.
  constexpr auto main_tags = std::to_array<std::uint16_t>(
      {269, 270, 271, 272, 305, 306, 315, 316, 18246, 18249, 33432, 40091, 40092, 40093, 40094, 40095});
  // The compression, the size and the subject's place.
  constexpr auto exif_tags = std::to_array<std::uint16_t>({37121, 37122, 37396, 40962, 40963, 41492});
  if (id.directory == Directory::Main) return std::ranges::count(main_tags, id.number) > 0;
  return id.directory != Directory::Exif || std::ranges::count(exif_tags, id.number) == 0;
}

/// A maker's note can hold both a position and a preview.
bool may_reveal(TagId id) {
  return id.directory == Directory::Gps || id.directory == Directory::Thumbnail || id == maker_note_tag;
}

using NamedTexts = std::map<std::string, std::string, std::less<>>;

/// The first value of each property, up to any fault in the XML.
NamedTexts xmp_properties(ByteView xmp) {
  GMarkupParser parser{};
  parser.start_element = [](GMarkupParseContext*, const char*, const char** names, const char** values,
                            void* found, GError**) {
    for (; *names != nullptr; ++names, ++values) static_cast<NamedTexts*>(found)->emplace(*names, *values);
  };
  parser.text = [](GMarkupParseContext* context, const char* start, gsize size, void* found, GError**) {
    const std::string_view text(start, size);
    if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return;
    // The items of a list belong to the property around it.
    for (const GSList* open = g_markup_parse_context_get_element_stack(context); open; open = open->next) {
      const std::string_view name = static_cast<const char*>(open->data);
      if (name.starts_with("rdf:")) continue;
      static_cast<NamedTexts*>(found)->emplace(name, text);
      return;
    }
  };
  NamedTexts properties;
  if (xmp.empty()) return properties;
  GMarkupParseContext* context = g_markup_parse_context_new(&parser, {}, &properties, nullptr);
  g_markup_parse_context_parse(context, reinterpret_cast<const char*>(xmp.data()), std::ssize(xmp), nullptr);
  g_markup_parse_context_free(context);
  return properties;
}

/// A dataset of the application record, or nothing.
std::string iptc_text(ByteView iptc, int dataset) {
  for (std::size_t at = 0; number_at(iptc, at, 1) == 0x1C; at += 5 + number_at(iptc, at + 3, 2)) {
    if (static_cast<int>(number_at(iptc, at + 1, 2)) - 0x200 == dataset && dataset >= 0)
      return std::string(as_text(part_of(iptc, at + 5, number_at(iptc, at + 3, 2))));
  }
  return {};
}

/// A date that cannot be read is kept as it is.
std::string as_exif_date(const std::string& text) {
  for (const char* form : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d", "%Y%m%d",
                           "%a, %d %b %Y %H:%M:%S", "%d %b %Y %H:%M:%S"}) {
    std::tm time{};
    if (strptime(text.c_str(), form, &time) == nullptr) continue;
    return fmt::format("{:04}:{:02}:{:02} {:02}:{:02}:{:02}", time.tm_year + 1900, time.tm_mon + 1,
                       time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec);
  }
  return text;
}

void add_missing_facts(Tags& tags, const Metadata& found) {
  const NamedTexts xmp = xmp_properties(found.xmp);
  for (const Fact& fact : known_facts) {
    const auto offer = [&](const std::string& text) {
      if (!text.empty() && tags.text(fact.tag).empty())
        tags.set_text(fact.tag, fact.tag == taken_tag ? as_exif_date(text) : text);
    };
    for (const char* name : fact.xmp_names) {
      if (name != nullptr && xmp.contains(name)) offer(xmp.at(name));
    }
    if (found.texts.contains(fact.keyword)) offer(found.texts.at(fact.keyword));
    offer(iptc_text(found.iptc, fact.iptc_dataset));
  }
}

void reset_xmp_orientation(Bytes& xmp) {
  constexpr std::string_view name = "tiff:Orientation";
  const std::size_t start = as_text(xmp).find(name);
  if (start == std::string_view::npos) return;
  const std::size_t digit = as_text(xmp).find_first_not_of("=\"'> \t\r\n", start + name.size());
  if (digit != std::string_view::npos && g_ascii_isdigit(as_text(xmp)[digit])) xmp[digit] = std::byte{'1'};
}

bool has_resolution(const Metadata& metadata) {
  return metadata.x_dpi > 0 && metadata.y_dpi > 0 && std::isfinite(metadata.x_dpi * metadata.y_dpi);
}

}  // namespace

Metadata gather_metadata(Metadata found, Tags tags, int orientation) {
  const double unit = tags.number(resolution_unit_tag);
  const double scale = unit == 1 ? 0 : unit == 3 ? 2.54 : 1;
  const Metadata tagged{tags.number(x_resolution_tag) * scale, tags.number(y_resolution_tag) * scale};
  // Many writers put 72 in the file's own header for want of a resolution.
  if (has_resolution(tagged) && (!has_resolution(found) || found.x_dpi == 72)) {
    found.x_dpi = tagged.x_dpi;
    found.y_dpi = tagged.y_dpi;
  }
  if (orientation > 4) std::swap(found.x_dpi, found.y_dpi);

  std::erase_if(tags.entries, [](const auto& entry) { return !outlives_the_pixels(entry.first); });
  add_missing_facts(tags, found);
  found.exif = exif_block(tags);
  reset_xmp_orientation(found.xmp);
  return found;
}

Metadata select_metadata(const Image& image, KeptMetadata kept) {
  if (kept == KeptMetadata::Nothing) return {};
  Metadata selected = kept == KeptMetadata::All ? image.metadata : Metadata{};
  Tags tags = read_exif(image.metadata.exif);
  add_missing_facts(tags, image.metadata);
  std::erase_if(tags.entries, [&](const auto& entry) {
    return !outlives_the_pixels(entry.first) || (kept != KeptMetadata::All && may_reveal(entry.first));
  });
  if (kept != KeptMetadata::All) tags.thumbnail.clear();

  if (!tags.entries.empty()) tags.set_number(orientation_tag, TagType::Short, 1);
  const bool is_measured = has_resolution(image.metadata);
  selected.x_dpi = is_measured ? image.metadata.x_dpi : 0;
  selected.y_dpi = is_measured ? image.metadata.y_dpi : 0;
  if (is_measured) {
    tags.set_number(x_resolution_tag, TagType::Fraction, selected.x_dpi);
    tags.set_number(y_resolution_tag, TagType::Fraction, selected.y_dpi);
    tags.set_number(resolution_unit_tag, TagType::Short, 2);
  }
  selected.exif = exif_block(tags);

  for (const Fact& fact : known_facts) {
    std::string text = tags.text(fact.tag);
    if (text.empty() && fact.tag == taken_tag) text = tags.text(changed_tag);
    if (!text.empty()) selected.texts.emplace(fact.keyword, text);
  }
  return selected;
}

}  // namespace tessera::io
