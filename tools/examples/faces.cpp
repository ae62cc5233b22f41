// Finds faces, turns each upright, and gives it to a second model, all in one plan. It prints each face's box
// and score, and saves the picture with boxes and landmarks.
//
//   faces yunet_n.onnx openseeface_lm0_opt.onnx photo.png marked.png
//
// docs/models.md says where to download the models.

#include <iostream>

#include <tessera/io.hpp>
#include <tessera/model.hpp>
#include <tessera/ops.hpp>

using namespace tessera;

namespace {

constexpr int most_faces = 4;
constexpr int crop_side = 224;

struct Candidates {
  Tensor boxes;      ///< [N, 4]
  Tensor scores;     ///< [N]
  Tensor landmarks;  ///< [N, 5, 2]: the eyes, the nose and the corners of the mouth.
};

/// YuNet gives a candidate for each cell of three grids, relative to that cell.
Candidates detect(const models::Network& yunet, const Tensor& picture) {
  const Engine engine = picture.engine();
  const Tensor padded = pad(picture, {{0, -picture.shape()[0] & 31}, {0, -picture.shape()[1] & 31}, 0});
  const std::vector<Tensor> outputs =
      yunet.apply({from_image(padded, {ImageLayout::Nchw, ChannelOrder::Bgr, {.scale = {1}}})});
  std::vector<Tensor> boxes;
  std::vector<Tensor> scores;
  std::vector<Tensor> landmarks;
  for (const int level : {0, 1, 2}) {
    const int stride = 8 << level;
    const std::int64_t columns = padded.shape()[1] / stride;
    const Tensor cell = arange(engine, 0, padded.shape()[0] / stride * columns);
    const Tensor corner = stack({mod(cell, columns), floor_divide(cell, columns)}, 1);
    const std::vector<Tensor> box = split_evenly(squeeze(outputs[6 + level], {0}), 2, 1);
    boxes.push_back(concat({corner + box[0], exp(box[1])}, 1) * stride);
    scores.push_back(reshape(sqrt(outputs[level] * outputs[3 + level]), {-1}));
    landmarks.push_back((unsqueeze(corner, {1}) + reshape(outputs[9 + level], {-1, 5, 2})) * stride);
  }
  return {convert_boxes(concat(boxes), BoxFormat::CentreSize, BoxFormat::Corners), concat(scores),
          concat(landmarks)};
}

/// From crops [N, 3, 224, 224] to points [N, 66, 2]. OpenSeeFace gives each point a heat map and two maps of
/// offsets.
Tensor find_landmarks(const models::Network& network, const Tensor& crops) {
  const std::vector<Tensor> maps =
      split_evenly(reshape(network.apply_batch({crops})[0], {most_faces, 198, -1}), 3, 1);
  const Tensor peak = argmax(maps[0], 2, {.keep_dims = true});
  const auto coordinate = [&](const Tensor& cell, const Tensor& offsets) {
    const Tensor offset = clip(gather_elements(offsets, peak, 2), 1e-6F, 1 - 1e-6F);
    return (cell / 27 + log(offset / (1 - offset)) / 16) * (crop_side - 1);
  };
  return concat({coordinate(mod(peak, 28), maps[2]), coordinate(floor_divide(peak, 28), maps[1])}, 2);
}

/// Takes a picture, and gives it marked, and the faces' boxes, scores and count.
Plan compile_pipeline(const models::Network& detector, const models::Network& second, const Tensor& picture) {
  const Engine engine = picture.engine();
  const Candidates all = detect(detector, picture);
  const Detections faces =
      select_detections(all.boxes, all.scores, {.threshold = 0.6F, .iou = 0.3F, .capacity = most_faces});

  // Where those five points lie in an upright crop.
  const Tensor upright =
      engine.tensor({5, 2}, {76.6F, 83.4F, 147.1F, 83.0F, 112.1F, 123.5F, 83.1F, 164.7F, 141.5F, 164.4F});
  const Tensor crop_to_picture = fit_similarity(upright, gather(all.landmarks, faces.indices));
  const ImageOptions imagenet{ImageLayout::Nchw, ChannelOrder::Rgb,
                              normalised({0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F})};
  const Tensor crops = warp_affine(from_image(picture, imagenet), crop_to_picture,
                                   {.height = crop_side, .width = crop_side, .inverse = true});

  const Tensor in_crops = pad(find_landmarks(second, crops), {0, 0, {0, 1}}, {.value = 1});
  const Tensor points = matmul(in_crops, crop_to_picture, {.transpose_b = true});
  const Tensor boxed = draw_boxes(picture, faces.boxes, {.count = faces.count});
  const Tensor marked =
      draw_points(boxed, points, {faces.count, engine.tensor({3}, {1.0F, 1.0F, 0.0F}), 1.2F});
  return engine.compile({picture}, {marked, faces.boxes, faces.scores, faces.count});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: faces YUNET.onnx OPENSEEFACE.onnx IN OUT\n";
    return 2;
  }
  const Engine engine = Engine::headless();
  const Array pixels = io::read_image(argv[3]).pixels;
  const Plan plan =
      compile_pipeline({engine, models::Model::load(argv[1])}, {engine, models::Model::load(argv[2])},
                       engine.input(pixels.shape, pixels.dtype));
  std::cerr << "the plan " << (plan.waits() ? "waits" : "never waits") << '\n';

  const std::vector<Tensor> results = plan.run({engine.tensor(pixels)});
  io::write_image(argv[4], {results[0].read_array()});
  const std::vector<float> boxes = results[1].read<float>();
  const std::vector<float> scores = results[2].read<float>();
  const int count = results[3].read<int>()[0];
  for (int face = 0; face < std::min(count, most_faces); ++face) {
    for (int i = 0; i < 4; ++i) std::cout << boxes[4 * face + i] << ' ';
    std::cout << scores[face] << '\n';
  }
  if (count > most_faces) std::cerr << "there are " << count - most_faces << " more faces\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
