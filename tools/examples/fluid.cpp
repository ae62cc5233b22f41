// Stam's stable fluids, with particles that drift in the flow. A step is one plan, and the picture is drawn
// by adding up the particles' colours.
//
//   fluid 300 fluid.png

#include <iostream>
#include <string>

#include <tessera/io.hpp>
#include <tessera/ops.hpp>

using namespace tessera;

namespace {

constexpr int side = 128;  // Of the grid, whose edges wrap. Vectors are a row and a column.
constexpr int zoom = 4;
constexpr int particle_count = 65536;
constexpr int pressure_turns = 30;

CustomKernel kernel(const std::string& text) {
  return CustomKernel::parse("#pragma tessera version 1\n" + text);
}

/// Two jets that push past each other.
Tensor forces(const Engine& engine) {
  const CustomKernel jets = kernel(R"(
    #pragma tessera output vec2 force
    float jet(vec2 centre) {
      vec2 away = vec2(position(0), position(1)) / float(output_size(0)) - centre;
      return exp(-500.0 * dot(away, away));
    }
    void main() { force = vec2(0.0, 0.15) * (jet(vec2(0.48, 0.2)) - jet(vec2(0.52, 0.8))); })");
  return jets.generate(engine, {.shape = Shape{side, side}})[0];
}

/// Each cell takes the velocity of the place that it flows in from.
Tensor advected(const Tensor& velocity) {
  const CustomKernel advect = kernel(R"(
    #pragma tessera input vec2 flow wrap
    #pragma tessera output vec2 moved
    void main() {
      vec2 from = vec2(position(0), position(1)) - flow;
      moved = 0.998 * flow_sample(from.x, from.y);
    })");
  return advect({velocity})[0];
}

Tensor difference(const Tensor& x, int axis) { return 0.5F * (roll(x, -1, axis) - roll(x, 1, axis)); }

/// The pressure whose gradient takes the divergence out of a velocity, by Jacobi's method from the last
/// step's.
Tensor solved_pressure(const Tensor& velocity, const Tensor& guess) {
  const std::vector<Tensor> parts = split_evenly(velocity, 2, 2);
  const Tensor divergence = difference(parts[0], 0) + difference(parts[1], 1);
  const auto relax = [&](const Tensor& /*turn*/, const std::vector<Tensor>& carried) {
    const Tensor& p = carried[0];
    return LoopValues{
        {0.25F * (roll(p, 1, 0) + roll(p, -1, 0) + roll(p, 1, 1) + roll(p, -1, 1) - divergence)}};
  };
  return iterate(velocity.engine(), pressure_turns, {guess}, relax).carried[0];
}

Tensor drifted(const Tensor& particles, const Tensor& velocity) {
  const CustomKernel drift = kernel(R"(
    #pragma tessera input vec2 place
    #pragma tessera input vec2 flow wrap
    #pragma tessera output vec2 next
    void main() {
      vec2 halfway = place + 0.5 * flow_sample(place.x, place.y);
      next = mod(place + flow_sample(halfway.x, halfway.y), float(flow_size(0)));
    })");
  return drift({particles, velocity})[0];
}

Tensor picture_of(const Tensor& particles, const Tensor& colours) {
  const Tensor canvas = zeros(particles.engine(), {side * zoom, side * zoom, 3});
  const Tensor light =
      scatter_nd(canvas, cast(particles * zoom, DType::Int32), colours, ScatterMode::AddInAnyOrder);
  return to_image(1 - exp(-4 * gaussian_blur(light, 1)));
}

Plan compile_fluid(const Engine& engine) {
  const Tensor start = random_uniform(engine, {particle_count, 2}) * side;
  const Tensor colours =
      colour_map(reshape(slice(start, 1, {.start = 1}), {-1}), {ColourMap::Turbo, 0, side});

  const Tensor velocity = engine.state(zeros(engine, {side, side, 2}));
  const Tensor pressure = engine.state(zeros(engine, {side, side, 1}));
  const Tensor particles = engine.state(start);

  const Tensor pushed = advected(velocity) + forces(engine);
  const Tensor next_pressure = solved_pressure(pushed, pressure);
  const Tensor next_velocity =
      pushed - concat({difference(next_pressure, 0), difference(next_pressure, 1)}, 2);
  const Tensor next_particles = drifted(particles, next_velocity);
  return engine.compile(
      {}, {picture_of(next_particles, colours)},
      {.updates = {{velocity, next_velocity}, {pressure, next_pressure}, {particles, next_particles}}});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: fluid STEPS OUT.png\n";
    return 2;
  }
  const Engine engine = Engine::headless();
  const Plan plan = compile_fluid(engine);
  std::cerr << "the plan " << (plan.waits() ? "waits" : "never waits") << '\n';
  io::write_image(argv[2], {plan.run({}, {}, std::stoi(argv[1]))[0].read_array()});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
