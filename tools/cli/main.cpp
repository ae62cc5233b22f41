#include "tools/cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace tessera::cli;
  const Command program{.name = "tessera",
                        .summary = "Runs tensor ops, GLSL kernels and ONNX and TFLite models on OpenGL ES.",
                        .examples = R"(Examples:
  tessera run photo.jpg --op transpose=1,0,2 --op tile=2,3,1 -o out.png
  tessera run frames/ --model upscale.onnx -o large/ --resume
  tessera profile photo.jpg --model net.onnx
  tessera run --help

Exit status: 0 done, 1 some work failed, 2 wrong usage.)"};
  return run_program(program,
                     {run_command(), info_command(), ops_command(), check_command(), profile_command(),
                      tune_command(), bench_command(), selftest_command()},
                     argc, argv);
}
