// How text becomes steps. What the ops compute is tested with the ops.

#include <tessera/unstable/inspect.hpp>

#include "tests/cli/shell.hpp"
#include "tools/pipeline/input_lists.hpp"
#include "tools/pipeline/op_arguments.hpp"
#include "tools/pipeline/op_step.hpp"
#include "tools/pipeline/pipeline.hpp"

namespace tessera::testing {
namespace {

using namespace pipeline;

Tensor apply_op(const std::string& op, const Shape& shape, const std::vector<float>& values) {
  const Engine engine = shared_engine();
  return make_op_step(engine, op)->apply({engine.tensor(shape, values)}).front().tensor;
}

TEST_CASE_METHOD(Shell, "an op's arguments reach it") {
  write("w.npy", Array::of<float>({3, 1}, std::vector<float>{1, 10, 100}));
  struct Row {
    std::string op;
    Shape shape;
    std::vector<double> values;
  };
  for (const Row& row : std::vector<Row>{
           {"mul=1/2", {2, 3}, {0.5, 1, 1.5, 2, 2.5, 3}},
           {"clip = 2, 5", {2, 3}, {2, 2, 3, 4, 5, 5}},
           {"sum=-1,keep_dims", {2, 1}, {6, 15}},
           {"sum=keep_dims", {1, 1}, {21}},
           {"flip", {2, 3}, {6, 5, 4, 3, 2, 1}},
           {"transpose", {3, 2}, {1, 4, 2, 5, 3, 6}},
           {"resize=1,6,mode=nearest", {1, 6}, {1, 1, 2, 2, 3, 3}},
           {"slice=1:,::-2", {1, 2}, {6, 4}},
           {"pad=0,-1,1,0,value=9", {1, 4}, {9, 1, 2, 3}},
           {"pad=0,-1,1,0,mode=wrap", {1, 4}, {3, 1, 2, 3}},
           {"resize=scale=0.5x2,mode=nearest", {1, 6}, {1, 1, 2, 2, 3, 3}},
           {"matmul=" + *this / "w.npy", {2, 1}, {321, 654}},
           {"einsum=ij,jk->ki," + *this / "w.npy", {1, 2}, {321, 654}},
       }) {
    INFO(row.op);
    const Tensor result = apply_op(row.op, {2, 3}, {1, 2, 3, 4, 5, 6});
    CHECK(result.shape() == row.shape);
    CHECK(read_computed(result).values<double>() == row.values);
  }
}

TEST_CASE_METHOD(Shell, "a picture's conversion does not take the name of the step after it") {
  write("mask.png", noise({4, 4, 3}));
  const Engine engine = shared_engine();
  const Pipeline steps(engine, {.steps = {{.argument = "relu"}, {.argument = "mul=" + *this / "mask.png"}}});
  Graph graph = steps.build({engine.tensor(noise({4, 4, 3}))}, pipeline::Input{.picture = true});
  graph.options.fuse = false;
  std::set<std::string> names;
  for (const unstable::PassInfo& pass : unstable::passes(graph.compile())) {
    CHECK((pass.ops.front() == "from_image") == (pass.name == "from_image" || pass.name == "mask.png"));
    names.insert(pass.name);
  }
  CHECK((names.contains("from_image") && names.contains("relu") && names.contains("mul")));
}

TEST_CASE("every op in the registry is described, and can be called") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({4, 4, 4, 4}, DType::Float32);
  const Tensor whole = engine.input({4, 4, 4, 4}, DType::Int32);
  const std::map<std::string, Tensor> files{{"x", x},
                                            {"i", whole},
                                            {"row", engine.input({4})},
                                            {"points", engine.input({4, 4}, DType::Int32)},
                                            {"grid", engine.input({4, 2, 2, 2})},
                                            {"boxes", engine.input({4, 4})},
                                            {"scores", engine.input({4, 4, 4})},
                                            {"lengths", engine.input({4}, DType::Int32)},
                                            {"pair", engine.input({2})},
                                            {"places", engine.input({4, 2})},
                                            {"affine", engine.input({2, 3})},
                                            {"projective", engine.input({3, 3})},
                                            {"cube", engine.input({2, 2, 2, 3})},
                                            {"offsets", engine.input({4, 32, 1, 1})}};
  const auto load = [&](const std::string& name) { return files.at(name); };
  const std::map<std::string_view, std::string> arguments{{"cast", "int32"},
                                                          {"clip", "0,1"},
                                                          {"tile", "1,2,1,2"},
                                                          {"reshape", "-1"},
                                                          {"broadcast_to", "2,4,4,4,4"},
                                                          {"slice", "1:"},
                                                          {"pad", "0,0,0,0,1,1,1,1"},
                                                          {"concat", "x"},
                                                          {"stack", "x"},
                                                          {"split", "1,3"},
                                                          {"gather", "i"},
                                                          {"gather_elements", "i"},
                                                          {"gather_nd", "i"},
                                                          {"scatter_elements", "i,x"},
                                                          {"scatter_nd", "points,row"},
                                                          {"matmul", "x"},
                                                          {"einsum", "abcd->da"},
                                                          {"conv", "x,padding=1"},
                                                          {"conv_transpose", "x,stride=2"},
                                                          {"batch_norm", "row,row"},
                                                          {"resize", "3,3"},
                                                          {"grid_sample", "grid"},
                                                          {"attention", "x,x"},
                                                          {"attention_scores", "x"},
                                                          {"rotary_embedding", "pair,pair"},
                                                          {"reverse_sequence", "lengths"},
                                                          {"roi_align", "boxes,2,2,pictures=lengths"},
                                                          {"roi_pool", "boxes,2,2,pictures=lengths"},
                                                          {"deform_conv", "x,offsets"},
                                                          {"affine_grid", "3,5"},
                                                          {"col2im", "4,4,window=2"},
                                                          {"compress", "row"},
                                                          {"non_max_suppression", "scores"},
                                                          {"searchsorted", "x"},
                                                          {"convert_boxes", "corners,centre_size"},
                                                          {"box_iou", "boxes"},
                                                          {"select_detections", "row"},
                                                          {"draw_boxes", "boxes"},
                                                          {"draw_points", "places"},
                                                          {"warp_affine", "affine"},
                                                          {"warp_perspective", "projective"},
                                                          {"crop_and_resize", "boxes,2,2"},
                                                          {"fit_similarity", "places"},
                                                          {"guided_filter", "x,2,0.1"},
                                                          {"apply_lut", "row"},
                                                          {"apply_lut_3d", "cube"},
                                                          {"composite", "x"},
                                                          {"with_alpha", "boxes"},
                                                          {"quantize", "row"},
                                                          {"dequantize", "row"}};
  const std::map<std::string_view, Tensor> inputs{{"to_image", engine.input({4, 4, 4})},
                                                  {"from_image", engine.input({4, 4, 4})},
                                                  {"affine_grid", engine.input({4, 2, 3})},
                                                  {"col2im", engine.input({4, 4, 9})},
                                                  {"non_max_suppression", engine.input({4, 4, 4})},
                                                  {"one_hot", whole},
                                                  {"bincount", files.at("lengths")},
                                                  {"searchsorted", files.at("row")},
                                                  {"select_detections", files.at("boxes")},
                                                  {"fit_similarity", files.at("places")},
                                                  {"apply_lut_3d", engine.input({4, 4, 3})},
                                                  {"dequantize", whole},
                                                  {"unpack_bits", engine.input({4}, DType::UInt8)}};
  for (const unstable::OpFamily& family : unstable::op_families()) {
    for (const unstable::OpEntry& op : family.ops) {
      INFO(op.name);
      CHECK(unstable::find_op(op.name) == &op);
      CHECK_FALSE(op.summary.empty());
      const std::vector<std::string> twos(
          std::ranges::count(op.parameters, unstable::Parameter::Use::Required, &unstable::Parameter::use),
          "2");
      const std::string text = arguments.contains(op.name) ? arguments.at(op.name) : join(twos, ",");
      const bool needs_integers = op.name.starts_with("bitwise") || op.name.ends_with("shift");
      const Tensor input = inputs.contains(op.name) ? inputs.at(op.name) : needs_integers ? whole : x;
      const unstable::OpResults results = op.call(input, parse_op_arguments(op, text, load));
      CHECK((results.tensors.size() > 1) == (op.yield == unstable::Yield::Several));
    }
  }
}

TEST_CASE("a wrong argument is named, with the op's usage") {
  for (const auto& [op, words] : std::vector<std::pair<std::string, std::string>>{
           {"relu=1", "'1' is one argument too many; it is written relu"},
           {"mul", "VALUE is missing; it is written mul=VALUE"},
           {"argmax", "AXIS is missing"},
           {"sum=one", "'one' is not a number"},
           {"sum=0,", "an argument is empty"},
           {"sum=99999999999", "not between"},
           {"sum=axis=1", "no option 'axis'; it is written sum=[AXIS...],keep_dims"},
           {"sum=keep_dims=1", "'keep_dims' takes no value"},
           {"cast=double", "not one of float32"},
           {"slice=1", "START:STOP"}}) {
    INFO(op);
    std::string message;
    try {
      apply_op(op, {1}, {0});
    } catch (const UsageError& error) {
      message = error.what();
    }
    INFO(message);
    CHECK(message.find(words) != std::string::npos);
  }
}

TEST_CASE("sizes and lists are read as people write them") {
  CHECK(parse_bytes("1.5 GiB") == std::size_t{3} << 29);
  CHECK(parse_bytes("512m") == 512 << 20);
  CHECK(parse_bytes("100") == 100);
  for (const char* wrong : {"", "G", "0", "-1G", "1Q"}) CHECK_THROWS_AS(parse_bytes(wrong), UsageError);

  const std::vector<std::string> paths{"a b.png", "é.jpg", "c.png", "d.png"};
  CHECK(pipeline::parse_list("\xEF\xBB\xBF\"a b.png\"\r\n\r\n  é.jpg \nc.png\rd.png", "list") == paths);
  CHECK_THROWS_AS(pipeline::parse_list({"\xFF\xFEx\0", 4}, "list"), UsageError);
}

}  // namespace
}  // namespace tessera::testing
