#pragma once

// What a file says about its picture, on the way in and on the way out. EXIF is the common form.

#include "ops/io/codecs/tags.hpp"

namespace tessera::io {

/// Completes what a decoder found, for a picture that is then turned upright. EXIF gets the date, camera,
/// author and copyright that only XMP, IPTC or a text had.
Metadata gather_metadata(Metadata found, Tags tags, int orientation);

/// What is written with `image`. Its EXIF has the resolution, and its texts repeat the main facts.
Metadata select_metadata(const Image& image, KeptMetadata kept);

}  // namespace tessera::io
