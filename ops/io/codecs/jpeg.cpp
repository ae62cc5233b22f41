#include <cstdio>
// libjpeg's headers need the one above, and this order.
#include <jpeglib.h>
// It names the messages.
#include <jerror.h>

#include <array>
#include <cmath>
#include <csetjmp>
#include <cstdlib>
#include <memory>

#include "ops/io/codecs/raster.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

using namespace std::string_view_literals;

/// A segment's marker, and how its data begins.
struct SegmentKind {
  int marker;
  std::string_view prefix;
};

constexpr SegmentKind jfif_segment{JPEG_APP0, "JFIF\0"sv};
constexpr SegmentKind exif_segment{JPEG_APP0 + 1, "Exif\0\0"sv};
constexpr SegmentKind xmp_segment{JPEG_APP0 + 1, "http://ns.adobe.com/xap/1.0/\0"sv};
constexpr SegmentKind pictures_segment{JPEG_APP0 + 2, "MPF\0"sv};
constexpr SegmentKind photoshop_segment{JPEG_APP0 + 13, "Photoshop 3.0\0"sv};
constexpr SegmentKind comment_segment{JPEG_COM, ""};
/// The type and number of Photoshop's resource for IPTC.
constexpr std::string_view iptc_resource = "8BIM\4\4";

class JpegReader {
 public:
  explicit JpegReader(ByteView file) : file_(file) {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = &escape_;
    errors_.error_exit = [](j_common_ptr info) {
      std::longjmp(*static_cast<std::jmp_buf*>(info->client_data), 1);
    };
    errors_.emit_message = [](j_common_ptr info, int level) {
      // These leave every pixel as it was written. Any other warning is of data that libjpeg makes up.
      constexpr std::array harmless{JWRN_EXTRANEOUS_DATA, JWRN_NOT_SEQUENTIAL, JWRN_JFIF_MAJOR,
                                    JWRN_ADOBE_XFORM, JWRN_BOGUS_ICC};
      if (level < 0 && std::ranges::count(harmless, info->err->msg_code) == 0) info->err->error_exit(info);
    };
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  void read_header() {
    guarded([&] {
      jpeg_create_decompress(&info_);
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(file_.data()), file_.size());
      for (const SegmentKind& kind : {exif_segment, pictures_segment, photoshop_segment, comment_segment})
        jpeg_save_markers(&info_, kind.marker, 0xFFFF);
      jpeg_read_header(&info_, TRUE);
    });
  }

  /// The data of the first such segment, after its prefix. It lasts until `read`.
  [[nodiscard]] ByteView segment(const SegmentKind& kind) const {
    for (jpeg_saved_marker_ptr saved = info_.marker_list; saved != nullptr; saved = saved->next) {
      const ByteView data = std::as_bytes(std::span(saved->data, saved->data_length));
      if (saved->marker == kind.marker && as_text(data).starts_with(kind.prefix))
        return data.subspan(kind.prefix.size());
    }
    return {};
  }

  Raster read(const DecodeOptions& options) {
    check_raster_size(info_.image_width, info_.image_height, options);
    check_channel_count(info_.num_components, false);
    Raster raster{.width = info_.image_width,
                  .height = info_.image_height,
                  .channels = info_.num_components,
                  .is_cmyk = info_.out_color_space == JCS_CMYK,
                  .profile = profile(),
                  .tags = read_exif(segment(exif_segment)),
                  .metadata = metadata()};
    guarded([&] { jpeg_start_decompress(&info_); });
    // Memory is touched only for rows that the file really has.
    raster.samples.reserve(raster.row_bytes() * info_.image_height);
    while (info_.output_scanline < info_.output_height) {
      const std::size_t start = info_.output_scanline * raster.row_bytes();
      raster.samples.resize(start + raster.row_bytes());
      auto* row = reinterpret_cast<JSAMPROW>(&raster.samples[start]);
      guarded([&] { jpeg_read_scanlines(&info_, &row, 1); });
    }
    // Zeros in the place of its end decode without a warning, up to the missing marker.
    guarded([&] { jpeg_finish_decompress(&info_); });
    // JPEG stores inks inverted.
    if (raster.is_cmyk) std::ranges::transform(raster.samples, raster.samples.begin(), std::bit_not());
    return raster;
  }

 private:
  /// An error jumps out of `calls`, so they must own nothing.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) == 0) return calls();
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    if (errors_.msg_code == JERR_BAD_PRECISION || errors_.msg_code == JERR_SOF_UNSUPPORTED)
      fail(ErrorCode::Unsupported, "this kind of JPEG cannot be read ({})", message.data());
    fail_damaged(message.data());
  }

  Bytes profile() {
    JOCTET* data = nullptr;
    unsigned size = 0;
    guarded([&] { jpeg_read_icc_profile(&info_, &data, &size); });
    const std::unique_ptr<JOCTET, void (*)(void*)> owner(data, std::free);
    return copy_of(std::as_bytes(std::span(data, size)));
  }

  [[nodiscard]] Metadata metadata() const {
    const double scale = info_.density_unit == 1 ? 1 : info_.density_unit == 2 ? 2.54 : 0;
    Metadata found{.xmp = copy_of(segment(xmp_segment))};
    if (info_.X_density > 1) {
      found.x_dpi = info_.X_density * scale;
      found.y_dpi = info_.Y_density * scale;
    }
    const ByteView resources = segment(photoshop_segment);
    if (const std::size_t start = as_text(resources).find(iptc_resource); start != std::string_view::npos) {
      // A name, padded to an even size, comes before the size.
      const std::size_t name = start + iptc_resource.size();
      const std::size_t size = name + (number_at(resources, name, 1) / 2 + 1) * 2;
      found.iptc = copy_of(part_of(resources, size + 4, number_at(resources, size, 4)));
    }
    const std::string_view comment = as_text(segment(comment_segment));
    if (!comment.empty()) found.texts["Comment"] = comment.substr(0, comment.find('\0'));
    return found;
  }

  ByteView file_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
};

/// The views of a stereo pair or a panorama, each from its start. An ordinary photograph is one view, and
/// the previews, depth maps and gain maps that follow it are none.
std::vector<ByteView> views_in(ByteView file, ByteView list) {
  const Tags tags = read_exif(list);
  const ByteView entries = tags.bytes({Directory::Main, 0xB002});
  const auto is_view = [&](std::size_t at) {
    return (number_at(entries, at, 4, tags.order) >> 16 & 0xFF) == 2;
  };
  std::vector<ByteView> views{file};
  if (!is_view(0)) return views;
  // Offsets count from the list.
  const std::size_t origin = as_text(file).find(as_text(list));
  for (std::size_t at = 16; at < entries.size(); at += 16) {
    if (is_view(at)) views.push_back(part_of(file, origin + number_at(entries, at + 8, 4, tags.order)));
  }
  return views;
}

void append_segment(Bytes& file, const SegmentKind& kind, ByteView data) {
  if (data.empty()) return;
  const std::size_t size = 2 + kind.prefix.size() + data.size();
  if (size > 0xFFFF) {
    fail(ErrorCode::LimitExceeded,
         "{} bytes of metadata pass JPEG's limit of 64 KB; write PNG or TIFF, or keep less with --metadata",
         data.size());
  }
  append_number(file, 0xFF00 | kind.marker, 2);
  append_number(file, size, 2);
  append(file, kind.prefix);
  append(file, data);
}

/// Version 1.1, the resolution, and no thumbnail. A resolution that does not fit is left to EXIF.
Bytes jfif_header(const Metadata& metadata) {
  const auto fits = [](double dpi) { return dpi > 1 && dpi <= 0xFFFF; };
  const bool has_unit = fits(metadata.x_dpi) && fits(metadata.y_dpi);
  Bytes header;
  append_number(header, 0x0101, 2);
  append_number(header, has_unit ? 1 : 0, 1);
  for (const double dpi : {metadata.x_dpi, metadata.y_dpi})
    append_number(header, has_unit ? std::llround(dpi) : 1, 2);
  append_number(header, 0, 2);
  return header;
}

}  // namespace

Raster read_jpeg(ByteView file, const DecodeOptions& options) {
  JpegReader first(file);
  first.read_header();
  const std::vector<ByteView> views = views_in(file, first.segment(pictures_segment));
  const int page = pick_page(std::ssize(views), options);
  if (page == 0) return first.read(options);
  JpegReader other(views[page]);
  other.read_header();
  return other.read(options);
}

Bytes label_jpeg(Bytes file, const Metadata& metadata) {
  Bytes segments;
  append_segment(segments, jfif_segment, jfif_header(metadata));
  append_segment(segments, exif_segment, metadata.exif);
  append_segment(segments, xmp_segment, metadata.xmp);
  if (!metadata.iptc.empty()) {
    Bytes resource = copy_of(as_view(iptc_resource));
    append_number(resource, 0, 2);
    append_number(resource, metadata.iptc.size(), 4);
    append(resource, metadata.iptc);
    resource.resize(resource.size() + resource.size() % 2);
    append_segment(segments, photoshop_segment, resource);
  }
  if (metadata.texts.contains("Comment"))
    append_segment(segments, comment_segment, as_view(metadata.texts.at("Comment")));

  // libvips's JFIF and EXIF segments follow the two bytes that start the file.
  std::size_t end = 2;
  while (number_at(file, end, 2) == 0xFFE0 || number_at(file, end, 2) == 0xFFE1)
    end += 2 + number_at(file, end + 2, 2);
  file.insert(file.erase(file.begin() + 2, file.begin() + static_cast<std::ptrdiff_t>(end)), segments.begin(),
              segments.end());
  return file;
}

}  // namespace tessera::io
