#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfMultiPartOutputFile.h>
#include <ImfOutputPart.h>
#include <ImfPartType.h>
#include <ImfStandardAttributes.h>

#include <map>

#include "tests/io/pictures.hpp"

namespace tessera::testing {
namespace {

using Planes = std::map<std::string, std::vector<float>>;

/// The first pixel lies outside the display window, the third is light without alpha, and the last of the
/// display window is not stored.
const Imath::Box2i data_window({-1, 5}, {2, 5});
const Imath::Box2i display_window({0, 5}, {3, 5});
const Planes render{{"R", {9, 0.25F, 2, 0.1F}},
                    {"G", {8, 0.125F, 3, 0.7F}},
                    {"B", {7, 4, 0, 1e-42F}},
                    {"A", {1, 0.5F, 0, 0.3F}},
                    {"Z", {1, 2, 3, INFINITY}}};

struct Exrs : Files {
  static Imf::FrameBuffer slices(const Planes& planes, const Imath::Box2i& window) {
    Imf::FrameBuffer frame;
    for (const auto& [name, values] : planes)
      frame.insert(name, Imf::Slice::Make(Imf::FLOAT, values.data(), window));
    return frame;
  }

  void write(const std::vector<Planes>& parts) const {
    std::vector<Imf::Header> headers;
    for (const Planes& planes : parts) {
      Imf::Header& header = headers.emplace_back(display_window, data_window);
      header.setName(std::to_string(headers.size()));
      header.setType(Imf::SCANLINEIMAGE);
      Imf::addOwner(header, "An owner");
      Imf::addLatitude(header, 12);
      for (const auto& plane : planes) header.channels().insert(plane.first, Imf::Channel(Imf::FLOAT));
    }
    Imf::MultiPartOutputFile file((*this / "a.exr").c_str(), headers.data(),
                                  static_cast<int>(headers.size()));
    for (int i = 0; i < file.parts(); ++i) {
      Imf::OutputPart part(file, i);
      part.setFrameBuffer(slices(parts[i], data_window));
      part.writePixels(1);
    }
  }

  /// Writes an image of one row, and reads it with OpenEXR itself.
  [[nodiscard]] std::pair<Imf::Header, Planes> stored(const io::Image& image,
                                                      const io::EncodeOptions& options = {}) const {
    io::write_image(*this / "out.exr", image, options);
    Imf::InputFile file((*this / "out.exr").c_str());
    const Imath::Box2i window = file.header().dataWindow();
    Planes planes;
    for (auto channel = file.header().channels().begin(); channel != file.header().channels().end();
         ++channel)
      planes[channel.name()].resize(window.size().x + 1);
    file.setFrameBuffer(slices(planes, window));
    file.readPixels(window.min.y);
    return {file.header(), planes};
  }
};

TEST_CASE_METHOD(Exrs, "an EXR is read as its display window, with straight alpha") {
  write({render});
  const Array picture = pixels("a.exr");
  CHECK(picture.shape == Shape{1, 4, 4});
  CHECK(picture.values<float>() == std::vector<float>{0.5F, 0.25F, 8, 0.5F, 2, 3, 0, 0, 0.1F / 0.3F,
                                                      0.7F / 0.3F, 1e-42F / 0.3F, 0.3F, 0, 0, 0, 0});
}

TEST_CASE_METHOD(Exrs, "an EXR that is not changed keeps every stored value") {
  write({render});
  const io::Image image = io::read_image(*this / "a.exr");
  const auto [header, planes] = stored(image);
  CHECK(planes == render);
  CHECK((header.dataWindow() == data_window && header.displayWindow() == display_window));
  CHECK(Imf::owner(header) == "An owner");
  CHECK_FALSE(Imf::hasLatitude(header));
  CHECK(Imf::hasLatitude(stored(image, {.metadata = io::KeptMetadata::All}).first));
  CHECK_FALSE(Imf::hasOwner(stored(image, {.metadata = io::KeptMetadata::Nothing}).first));
}

TEST_CASE_METHOD(Exrs, "an EXR is written premultiplied, and only an EXR's hidden colour glows") {
  const Array straight = Array::of<float>({1, 2, 4}, std::vector<float>{1, 0.5F, 4, 0.5F, 1, 2, 3, 0});
  CHECK(stored({straight}).second ==
        Planes{{"R", {0.5F, 0}}, {"G", {0.25F, 0}}, {"B", {2, 0}}, {"A", {0.5F, 0}}});
  write({render});
  io::Image changed = io::read_image(*this / "a.exr");
  changed.pixels = straight;
  CHECK(stored(changed).second ==
        Planes{{"R", {0.5F, 1}}, {"G", {0.25F, 2}}, {"B", {2, 3}}, {"A", {0.5F, 0}}});
}

TEST_CASE_METHOD(Exrs, "the parts of an EXR are pages") {
  const Planes depth{{"Z", {1, 2, 3, 4}}};
  write({render, depth});
  CHECK_ERROR(pixels("a.exr"), InvalidArgument, "2 pages");
  const io::Image second = io::read_image(*this / "a.exr", {.page = 1});
  CHECK(second.pixels.values<float>() == std::vector<float>{2, 3, 4, 0});
  CHECK(stored(second).second == depth);
}

}  // namespace
}  // namespace tessera::testing
