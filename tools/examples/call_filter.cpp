// Blurs the background of a video call. It reads NV12 frames, as cameras give them, and writes the same.
//
//   ffmpeg -i in.mp4 -pix_fmt nv12 -f rawvideo - | call_filter sinet_portrait.onnx 1280 720 |
//     ffplay -f rawvideo -pixel_format nv12 -video_size 1280x720 -
//
// docs/models.md says where to download the model.

#include <cstdio>
#include <iostream>
#include <string>

#include <tessera/model.hpp>
#include <tessera/ops.hpp>

using namespace tessera;

namespace {

/// From RGB [H, W, 3] to [H, W, 1], which is 1 on the person. The model is SINet.
Tensor portrait_mask(const models::Network& network, const Tensor& picture) {
  const Tensor small = resize(picture, {.axes = {0, 1}, .sizes = {320, 320}});
  const PixelScale pixels{
      .scale = {66.36F * 255, 62.82F * 255, 62.93F * 255},
      .bias = {-126.91F / 66.36F / 255, -111.25F / 62.82F / 255, -102.89F / 62.93F / 255}};
  const Tensor classes = network(from_image(small, {ImageLayout::Nchw, ChannelOrder::Bgr, pixels}));
  const Tensor person = reshape(slice(classes, 1, {.start = 1}), {320, 320, 1});
  return resize(person, {.axes = {0, 1}, .sizes = {picture.shape()[0], picture.shape()[1]}});
}

/// Takes the two planes of a frame, and gives those of the result.
Plan compile_filter(const Engine& engine, const models::Network& network, const Shape& luma,
                    const Shape& chroma) {
  const Tensor y = engine.input(luma, DType::UInt8);
  const Tensor uv = engine.input(chroma, DType::UInt8);
  const Tensor picture = from_yuv({y, uv});
  const int radius = std::max(1, static_cast<int>(luma[0] / 90));

  // The model's mask is coarse, and takes the picture's edges from the guided filter.
  const Tensor grey = from_image(picture, {.order = ChannelOrder::Grey});
  const Tensor fitted = clip(guided_filter(portrait_mask(network, picture), grey, radius, 1e-3F), 0, 1);

  // A mask that follows the last one does not flicker. The first frame has none to follow.
  const Tensor last_mask = engine.state(zeros(engine, luma));
  const Tensor memory = engine.state(zeros(engine, {}));
  const Tensor mask = mix(fitted, last_mask, memory);

  // Each pixel of the background counts by how little it shows of the person, who would otherwise glow.
  const Tensor weight = 1.001F - mask;
  const auto blur = [&](const Tensor& x) { return box_blur(box_blur(x, 2 * radius), 2 * radius); };
  const Tensor background = blur(picture * weight) / blur(weight);

  const std::vector<Tensor> planes = to_yuv(mix(background, picture, mask), YuvFormat::Nv12);
  return engine.compile({y, uv}, {planes[0], planes[1]},
                        {.updates = {{last_mask, mask}, {memory, full(engine, {}, 0.5F)}}});
}

bool read_frame(Array& y, Array& uv) {
  std::size_t count = 0;
  for (Array* plane : {&y, &uv}) count += std::fread(plane->bytes.data(), 1, plane->bytes.size(), stdin);
  if (count > 0 && count < y.bytes.size() + uv.bytes.size())
    throw std::runtime_error("the last frame is cut short");
  return count > 0;
}

void write_planes(const std::vector<Readback>& planes) {
  for (const Readback& plane : planes) {
    const Array values = plane.get();
    if (std::fwrite(values.bytes.data(), values.bytes.size(), 1, stdout) != 1)
      throw std::runtime_error("cannot write to stdout");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: call_filter SINET.onnx WIDTH HEIGHT <IN.nv12 >OUT.nv12\n";
    return 2;
  }
  const int width = std::stoi(argv[2]);
  const int height = std::stoi(argv[3]);
  Array y = Array::zeros({height, width, 1}, DType::UInt8);
  Array uv = Array::zeros({(height + 1) / 2, (width + 1) / 2, 2}, DType::UInt8);

  const Engine engine = Engine::headless();
  const Plan plan = compile_filter(engine, {engine, models::Model::load(argv[1])}, y.shape, uv.shape);
  std::cerr << "the plan " << (plan.waits() ? "waits" : "never waits") << '\n';

  // Each frame is written while the GPU works on the next.
  std::vector<Readback> last;
  while (read_frame(y, uv)) {
    const std::vector<Tensor> planes = plan.run({engine.tensor(y), engine.tensor(uv)});
    write_planes(std::exchange(last, {planes[0].read_async(), planes[1].read_async()}));
  }
  write_planes(last);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
