#include "ops/io/codecs/tiff_file.hpp"

#include <array>
#include <charconv>
#include <cstdio>

#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

/// Whether a warning of libtiff's decoders, or of libjpeg within it, means that pixels were made up. They
/// have no codes.
bool tells_of_loss(std::string_view warning) {
  constexpr auto signs =
      std::to_array<std::string_view>({"Premature", "premature", "Line length mismatch", "lack of data",
                                       "to avoid buffer overrun", "bad Huffman code", "bad arithmetic code",
                                       "instead of RST", "Inconsistent progression", "Improper JPEG strip"});
  return std::ranges::any_of(signs, [&](auto sign) { return warning.find(sign) != std::string_view::npos; });
}

/// ImageJ stores a large stack as one page, with the other slices after it.
int slices_declared(std::string_view description) {
  constexpr std::string_view key = "\nimages=";
  const std::size_t at = description.find(key);
  int count = 0;
  if (description.starts_with("ImageJ=") && at != std::string_view::npos)
    std::from_chars(description.begin() + at + key.size(), description.end(), count);
  return count;
}

template <bool IsError>
int note_fault(TIFF* /*tiff*/, void* first, const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  std::string& fault = *static_cast<std::string*>(first);
  // After this error libtiff reads as much of the strip as it needs.
  const bool is_harmless = std::string_view(text.data()).starts_with("Too large");
  if (fault.empty() && (IsError ? !is_harmless : tells_of_loss(text.data()))) fault = text.data();
  return 1;
}

}  // namespace

template <class Open>
void TiffFile::open(const Open& with_handlers) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> handlers(TIFFOpenOptionsAlloc(),
                                                                              TIFFOpenOptionsFree);
  if (!handlers) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(handlers.get(), note_fault<true>, &fault_);
  TIFFOpenOptionsSetWarningHandlerExtR(handlers.get(), note_fault<false>, &fault_);
  tiff_.reset(with_handlers(handlers.get()));
  if (!tiff_) fail_damaged(fault_);
}

TiffFile::TiffFile(const std::string& path) {
  open([&](TIFFOpenOptions* handlers) { return TIFFOpenExt(path.c_str(), "rm", handlers); });
}

TiffFile::TiffFile(ByteView bytes) : bytes_(bytes) {
  const auto read = [](thandle_t handle, void* out, tmsize_t size) -> tmsize_t {
    TiffFile& file = *static_cast<TiffFile*>(handle);
    const ByteView taken = part_of(file.bytes_, file.position_, size);
    std::ranges::copy(taken, static_cast<std::byte*>(out));
    file.position_ += taken.size();
    return std::ssize(taken);
  };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto seek = [](thandle_t handle, toff_t offset, int origin) -> toff_t {
    TiffFile& file = *static_cast<TiffFile*>(handle);
    if (origin != SEEK_CUR) file.position_ = origin == SEEK_END ? file.bytes_.size() : 0;
    return file.position_ += offset;
  };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return static_cast<TiffFile*>(handle)->bytes_.size(); };
  open([&](TIFFOpenOptions* handlers) {
    return TIFFClientOpenExt("TIFF", "rm", this, read, write, seek, close, size, nullptr, nullptr, handlers);
  });
}

void TiffFile::go_to_page(const DecodeOptions& options) {
  std::uint16_t nested = 0;
  const std::uint64_t* offsets = nullptr;
  TIFFGetField(get(), TIFFTAG_SUBIFD, &nested, &offsets);
  const int stacked = slices_declared(field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""));
  std::vector<tdir_t> pages;
  for (tdir_t index = 0;; ++index) {
    if ((field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0)
      pages.push_back(index);
    if (!pages.empty() && options.page == std::ssize(pages) - 1) return;
    if (TIFFLastDirectory(get()) != 0) break;
    if (TIFFReadDirectory(get()) == 0)
      fail_damaged(fmt::format("its list of pages ends after {}; --page reads those", pages.size()));
  }
  if (pages.empty() && nested > 0)
    fail(ErrorCode::Unsupported, "only a preview in this TIFF could be read, as in a camera's raw file");
  if (pages.empty()) pages.push_back(0);
  if (stacked > std::ssize(pages)) {
    fail(ErrorCode::Unsupported,
         "the TIFF is an ImageJ stack of {} slices without pages of their own; --page 0 reads the first",
         stacked);
  }
  if (TIFFSetDirectory(get(), pages[pick_page(std::ssize(pages), options)]) == 0) fail_damaged(fault_);
}

}  // namespace tessera::io
