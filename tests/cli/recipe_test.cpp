// Named results, partner files, recipes and `--format same`.

#include <algorithm>

#include "tests/cli/models.hpp"

namespace tessera::testing {
namespace {

struct Recipes : Models {
  Recipes() { write("x.npy", Array::of<float>({3}, std::vector<float>{1, 2, 3})); }

  /// Of the steps on x.npy.
  [[nodiscard]] std::vector<float> result(const std::string& steps) const {
    ok("tessera run x.npy -o y.npy " + steps);
    return values("y.npy").values<float>();
  }

  void refuses(const std::string& steps, int status, std::initializer_list<std::string> words) const {
    const std::string message = fails("tessera run x.npy -o refused.npy " + steps, status, words);
    CHECK(std::ranges::count(message, '\n') == 1);
    ok("test ! -e refused.npy");
  }
};

using Floats = std::vector<float>;

TEST_CASE_METHOD(Recipes, "named results are operands of ops, kernels and models") {
  CHECK(result("--op square --as sq --from input --op neg --op add=@sq --op mul=@input") == Floats{0, 4, 18});
  CHECK(result("--op neg --as a --op exp --from @a") == Floats{-1, -2, -3});
  CHECK(result("--op split=1,2 --as head,tail --from tail --op sub=@head") == Floats{1, 2});
  CHECK(result("--op square --op einsum=i,i-\\>i,@input") == Floats{1, 8, 27});
  CHECK(result("--as before --op add=1 --op mul=@before --repeat 2") == Floats{6, 42, 156});
  write("k.glsl", R"(#pragma tessera version 1
#pragma tessera input float a
#pragma tessera input float b
#pragma tessera uniform float gain
#pragma tessera output float y
void main() { y = a - gain * b; })");
  CHECK(result("--op max --as top --from input --op square --kernel k.glsl --set b=@input --set gain=@top") ==
        Floats{-2, -2, 0});
  write_model("sub.onnx", "(float[3] a, float[3] b) => (float[3] y) { y = Sub(a, b) }");
  CHECK(result("--op square --model sub.onnx --input b=@input") == Floats{0, 2, 6});
  ok("cp x.npy @x.npy");
  CHECK(result("--op add=@x.npy") == Floats{2, 4, 6});
}

TEST_CASE_METHOD(Recipes, "a name that is unknown, repeated or no name is refused in one line") {
  refuses("--op mul=@mask", 2, {"@mask", "only @input"});
  refuses("--op mul=@late --as late", 2, {"@late"});
  refuses("--from mask", 2, {"@mask"});
  refuses("--as a --op neg --as a", 2, {"a already names"});
  refuses("--as input", 2, {"input already names"});
  refuses("--as a.b", 2, {"only letters"});
  refuses("--op split=1,2 --as a", 2, {"one name for each"});
}

TEST_CASE_METHOD(Recipes, "branches run in patches as they do whole") {
  write("in.png", noise({40, 50, 3}));
  const std::string run =
      "tessera run in.png --op blur=2 --op slice=:,:,:1 --as soft --from input --op blur=1 --op "
      "mix=@input,@soft ";
  ok(run + "-o whole.npy\n" + run + "--patch 16 -o patched.npy");
  CHECK(difference(values("patched.npy"), values("whole.npy")) < 1e-6);
}

TEST_CASE_METHOD(Recipes, "a folder gives each input its partner") {
  for (const auto& [name, seed] : {std::pair{"a.png", 1U}, {"deep/b.png", 2U}}) {
    write(std::string("in/") + name, noise({4, 5, 3}, seed));
    write(std::string("in/masks/") + name, noise({4, 5, 3}, seed + 2));
  }
  ok("mv in/a.png in/a.jpg");
  const std::string run = "tessera run in --op mul=0 --op add=in/masks --resume -o out";
  ok(run);
  CHECK(files("out") == "a.png deep/b.png");
  CHECK(difference(values("out/a.png"), noise({4, 5, 3}, 3)) == 0);
  CHECK(difference(values("out/deep/b.png"), noise({4, 5, 3}, 4)) == 0);

  write("in/masks/a.png", noise({1, 5, 3}, 9));
  CHECK(ok(run).err.find("1 done, 1 skipped") != std::string::npos);
  CHECK(values("out/a.png").values<int>()[15] == noise({1, 5, 3}, 9).values<int>()[0]);
  ok("tessera profile in/a.jpg --op add=in/masks --runs 1");

  fails("tessera run in --op add=in/masks -o in/masks", 2, {"would be overwritten"});
  write("in/c.png", noise({4, 5, 3}));
  fails(run, 1, {"in/masks has no partner for c.png", "2 skipped, 1 failed"});
  ok("cp in/c.png in/masks/c.tif; cp in/c.png in/masks/c.JPG");
  fails(run, 1, {"could each be the partner of c.png"});
  CHECK(files("out") == "a.png deep/b.png");
}

TEST_CASE_METHOD(Recipes, "a recipe reads the same however it was saved") {
  ok("mkdir -p 'my, recipes/parts'; cp x.npy \"my, recipes/parts/it's #1.npy\"");
  write("my, recipes/parts/add.recipe", "--op \"add=it's #1.npy\"");
  for (const std::string text : {"--op square --recipe parts/add.recipe\n",
                                 "\xEF\xBB\xBF# A comment's quote.\r\n\r\nversion 1\r\n\t--op=square  # "
                                 "more\r\n--recipe 'parts/add.recipe'\r\n",
                                 "--op \\\n  square \\ \r--recipe \"parts\"/add.recipe",
                                 "--op 'square' --op add=parts/it\\'s\\ #1.npy -j2"}) {
    INFO(text);
    write("my, recipes/main.recipe", text);
    CHECK(result("--op neg --recipe 'my, recipes/main.recipe' --op mul=2") == Floats{4, 12, 24});
  }
}

TEST_CASE_METHOD(Recipes, "a wrong recipe is told by its line") {
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"\n--recipe ./r", "includes itself"},
           {"--recipe other", "includes itself"},
           {"# Nothing.", "holds no flag"},
           {"version 2", "r:1: this is version 2"},
           {"--op neg\n--nonsense", "r:2: there is no flag --nonsense"},
           {"tessera run --op neg", "'tessera' is not a flag"},
           {"--model\n--bgr", "r:1: --model needs a value"},
           {"--bgr=1", "takes no value"},
           {"\n\n--op 'neg\n'", "r:3: the quote ' is not closed"},
           {"--op “neg”", "typographic"},
           {"--repeat 0", "r:1: --repeat: 0 is not between"},
           {std::string("\xFF\xFE-\0-\0", 6), "UTF-16"}}) {
    write("r", text);
    write("other", "--recipe r");
    refuses("--recipe r", 2, {words});
  }
  refuses("--recipe missing", 2, {"missing"});
  refuses("--recipe /dev/zero", 2, {"/dev/zero"});
  write("r.npy", "--op neg");
  fails("tessera run x.npy --recipe r.npy -o r.npy", 2, {"would be overwritten"});
}

TEST_CASE_METHOD(Recipes, "--resume notices a changed recipe, and not its comments or its place") {
  write("a/r", "--op mul=x.npy");
  const std::string run = "tessera run x.npy --resume -o out/ --recipe ";
  ok("cp x.npy a; " + run + "a/r; mv a b; echo '  # Twice.' >>b/r");
  CHECK(ok(run + "b/r").err.find("1 skipped") != std::string::npos);
  write("b/r", "--op add=x.npy");
  fails(run + "b/r", 2, {"the pipeline has changed"});
}

TEST_CASE_METHOD(Recipes, "other commands pass over the flags of a recipe that are for run") {
  write("r", "--op neg --format npy --resume --op abs");
  CHECK(ok("tessera profile x.npy --recipe r --runs 1").err.find("passing over --format") !=
        std::string::npos);
}

TEST_CASE_METHOD(Recipes, "--format same keeps each input's format") {
  for (const char* name : {"in/a.jpg", "in/a.png", "in/b.webp", "in/c.tif"}) write(name, noise({4, 6, 3}));
  ok("mv in/b.webp in/b.WEBP; cp x.npy in; ffmpeg -i in/a.png in/d.bmp\n"
     "tessera run in --op mul=1 --format same -o out");
  CHECK(files("out") == "a.jpg a.png b.WEBP c.tif d.png x.npy");
  CHECK(text("out/a.jpg").starts_with("\xFF\xD8"));
  CHECK(text("out/b.WEBP").starts_with("RIFF"));
  for (const char* name : {"out/a.png", "out/c.tif", "out/d.png"})
    CHECK(difference(values(name), noise({4, 6, 3})) == 0);
  fails("tessera run in/a.jpg --format same -o out.png", 2, {"does not go with"});
}

TEST_CASE_METHOD(Recipes, "BMP and PNM are read as Pillow wrote them") {
  write("rgb.png", noise({5, 7, 3}));
  ok(R"(/usr/bin/python3 -c "
from PIL import Image
for mode, formats in {'RGB': 'bmp ppm', 'L': 'pgm', '1': 'pbm', 'P': 'bmp'}.items():
    picture = Image.open('rgb.png').convert(mode)
    picture.convert('RGB' if mode in ('RGB', 'P') else 'L').save(mode + '-want.png')
    for format in formats.split(): picture.save(mode + '.' + format)
" )");
  for (const std::string name : {"RGB.bmp", "RGB.ppm", "L.pgm", "1.pbm", "P.bmp"}) {
    INFO(name);
    ok("tessera run " + name + " -o got.png; head -c -3 " + name + " >cut");
    CHECK(difference(values("got.png"), values(name.substr(0, name.find('.')) + "-want.png")) == 0);
    fails("tessera run cut -o cut.png", 1, {"cut", "damaged"});
  }
  write("deep.pgm", "P2\n# Ten bits.\n3 1\n1023\n0 341 1023\n");
  ok("tessera run deep.pgm -o deep.npy");
  CHECK(difference(values("deep.npy"), Array::of<float>({1, 3, 1}, Floats{0, 1.0F / 3, 1})) < 1e-4);
  fails("tessera run RGB.bmp --max-pixels 34 -o big.png", 1, {"too large"});
}

}  // namespace
}  // namespace tessera::testing
