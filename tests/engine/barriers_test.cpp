// llvmpipe runs each command to its end, so only these tests would notice a barrier that is missing.

#include "engine/run/barriers.hpp"

#include "tests/support/catch.hpp"

namespace tessera::detail {
namespace {

constexpr GLbitfield by_fetch = GL_TEXTURE_FETCH_BARRIER_BIT;
constexpr GLbitfield by_image = GL_SHADER_IMAGE_ACCESS_BARRIER_BIT;
constexpr GLbitfield by_framebuffer = GL_FRAMEBUFFER_BARRIER_BIT;
constexpr GLbitfield by_upload = GL_TEXTURE_UPDATE_BARRIER_BIT;

struct Commands {
  GLbitfield draw(Hazards& from, Hazards& to) {
    barriers.will_read(from, by_fetch);
    barriers.will_write(to, by_framebuffer);
    return barriers.take();
  }
  GLbitfield dispatch(Hazards& from, Hazards& to) {
    barriers.will_read(from, by_fetch, true);
    barriers.will_write(to, by_image);
    return barriers.take();
  }
  GLbitfield upload(Hazards& to) {
    barriers.will_write(to, by_upload);
    return barriers.take();
  }
  GLbitfield download(Hazards& from) {
    barriers.will_read(from, by_framebuffer);
    return barriers.take();
  }

  Barriers barriers;
  Hazards a, b, c, d;
};

TEST_CASE_METHOD(Commands, "draws and transfers need no barrier") {
  CHECK(upload(a) == 0);
  CHECK(draw(a, b) == 0);
  CHECK(draw(b, a) == 0);
  CHECK(download(a) == 0);
  CHECK(barriers.take_all() == 0);
}

TEST_CASE_METHOD(Commands, "a store is awaited once for each way of reading it") {
  dispatch(a, b);
  CHECK(dispatch(a, c) == 0);
  CHECK((draw(b, d) & by_fetch) != 0);
  CHECK(draw(c, d) == 0);
  CHECK(download(c) == by_framebuffer);
  CHECK(download(b) == 0);
}

TEST_CASE_METHOD(Commands, "a recycled texture is not written while it may still be in use") {
  dispatch(a, b);
  SECTION("by a store, after a dispatch read it") { CHECK((dispatch(c, a) & by_image) != 0); }
  SECTION("by a store, after a store") { CHECK((dispatch(c, b) & by_image) != 0); }
  SECTION("by a store, after a draw read it") {
    draw(c, d);
    CHECK((dispatch(a, c) & by_image) != 0);
  }
  SECTION("by a draw") { CHECK(draw(c, a) == by_framebuffer); }
  SECTION("by an upload") { CHECK(upload(b) == by_upload); }
}

TEST_CASE_METHOD(Commands, "the host sees every store, and no store overtakes what the host does") {
  dispatch(a, b);
  CHECK(barriers.take_all() == (by_fetch | by_image | by_framebuffer | by_upload));
  CHECK(barriers.take_all() == 0);
  barriers.yield_to_host();
  CHECK((dispatch(c, d) & by_image) != 0);
}

}  // namespace
}  // namespace tessera::detail
