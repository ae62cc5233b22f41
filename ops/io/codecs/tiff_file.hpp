#pragma once

#include <tiffio.h>

#include <memory>

#include "ops/io/codecs/raster.hpp"

namespace tessera::io {

/// A TIFF that is open for reading. It keeps libtiff's messages to itself, so threads do not mix them up.
class TiffFile {
 public:
  explicit TiffFile(const std::string& path);
  /// Borrows the bytes.
  explicit TiffFile(ByteView bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  /// Goes to the page that the options pick. Thumbnails, the levels of a pyramid and masks are no pages.
  void go_to_page(const DecodeOptions& options);

  /// `Value` must be the type that libtiff gives this tag.
  template <class Value = std::uint16_t>
  [[nodiscard]] Value field(std::uint32_t tag, Value missing = 0) const {
    TIFFGetFieldDefaulted(get(), tag, &missing);
    return missing;
  }

  /// Throws if `call` returns false, or if libtiff reports lost data during it and carries on.
  template <class Call>
  void decode(const Call& call) {
    fault_.clear();
    if (!call() || !fault_.empty()) fail_damaged(fault_);
  }

 private:
  template <class Open>
  void open(const Open& with_handlers);

  ByteView bytes_;
  std::uint64_t position_ = 0;
  std::string fault_;  ///< The first error, or warning of lost data.
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace tessera::io
