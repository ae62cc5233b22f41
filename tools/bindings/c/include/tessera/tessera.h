/** @file
 * The C API, in C99. Link tessera-c; docs/c.md is the manual.
 *
 * Errors. A function that fails returns NULL, -1 or a status other than TESSERA_OK, and changes nothing
 * that it was given. tessera_error_code and tessera_error_message then tell why. Passing a null handle is
 * such an error.
 *
 * Handles. You own each handle that a function returns. Free it with its release function, which also
 * takes NULL. You can release a handle while what was made from it is still in use, except that
 * everything needs its engine to be open. Use an engine, and all that belongs to it, from one thread at a
 * time.
 *
 * Structs. Later releases may add fields to the end of any struct that begins with `size`. Set `size` to
 * the struct's sizeof, and the fields that you leave out to 0. TESSERA_STRUCT does both. */

#ifndef TESSERA_TESSERA_H
#define TESSERA_TESSERA_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(TESSERA_C_BUILD)
#define TESSERA_C __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define TESSERA_C __attribute__((visibility("default")))
#else
#define TESSERA_C
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** The address of a struct with these fields, as in `TESSERA_STRUCT(TesseraSurface, .name = texture)`. */
#define TESSERA_STRUCT(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

/** @name Errors
 * @{ */

/** Why a call failed. The numbers are those of tessera::ErrorCode, and later releases may add more. */
typedef enum TesseraStatus {
  TESSERA_OK = 0,
  TESSERA_INVALID_ARGUMENT = 1,
  TESSERA_UNSUPPORTED = 2,
  TESSERA_LIMIT_EXCEEDED = 3,
  TESSERA_OUT_OF_MEMORY = 4,
  TESSERA_NO_DEVICE = 5,
  TESSERA_SHADER_COMPILE = 6,
  TESSERA_CONTEXT_LOST = 7,
  TESSERA_WRONG_CONTEXT = 8,
  TESSERA_ENGINE_CLOSED = 9,
  TESSERA_IO = 10,
  TESSERA_BAD_FORMAT = 11,
  TESSERA_NOT_FINITE = 12,
  TESSERA_DRIVER = 13,
  TESSERA_DISK_FULL = 14
} TesseraStatus;

/** The code of the last failure on this thread. */
TESSERA_C TesseraStatus tessera_error_code(void);
/** The message of the last failure on this thread. It is valid until the next failure. */
TESSERA_C const char* tessera_error_message(void);

/** @} */

/** @name Engines
 * @{ */

typedef struct TesseraEngine TesseraEngine;

/** Options for an engine. A field that is 0 takes its default. */
typedef struct TesseraEngineOptions {
  size_t size;
  int half_storage;    /**< Floats are stored as float16. */
  int half_arithmetic; /**< Large products multiply in float16. */
  size_t memory_budget_bytes;
  double pass_budget;    /**< The most operations in one draw or dispatch. */
  const char* cache_dir; /**< A folder for compiled shaders. */
  const char* device;    /**< For a headless engine: an index, a UUID, or "cuda:N". */
  /** Such as eglGetCurrentContext. If it is set, a call with another context current is an error. */
  void* (*current_context)(void);
} TesseraEngineOptions;

typedef void (*TesseraGlFunction)(void);

/** Makes an engine with an EGL context of its own. `options` may be NULL. */
TESSERA_C TesseraEngine* tessera_engine_headless(const TesseraEngineOptions* options);
/** Makes an engine on the current context, with a loader such as glfwGetProcAddress. `options` may be
 * NULL. Release the engine while that context is current, or abandon it first. */
TESSERA_C TesseraEngine* tessera_engine_attach(TesseraGlFunction (*load)(const char* name),
                                               const TesseraEngineOptions* options);
/** Closes the engine and frees the handle. Its tensors, plans and networks can then only be released. */
TESSERA_C void tessera_engine_release(TesseraEngine* engine);
/** Closes the engine without any GL call. Use it when the context has already gone. */
TESSERA_C TesseraStatus tessera_engine_abandon(TesseraEngine* engine);
/** Lets another thread use a headless engine. */
TESSERA_C TesseraStatus tessera_engine_release_thread(TesseraEngine* engine);
/** The renderer's name. It is valid while the handle lives. */
TESSERA_C const char* tessera_engine_renderer(const TesseraEngine* engine);
/** The memory that the engine's textures take, idle ones included. */
TESSERA_C int64_t tessera_engine_bytes(const TesseraEngine* engine);

/** @} */

/** @name Tensors
 * Wherever a function takes `bytes`, that must be exactly the size of the tensor's values.
 * @{ */

typedef struct TesseraTensor TesseraTensor;
typedef struct TesseraReadback TesseraReadback;

typedef enum TesseraDType {
  TESSERA_FLOAT32,
  TESSERA_FLOAT16,
  TESSERA_INT32,
  TESSERA_INT64,
  TESSERA_UINT8,
  TESSERA_BOOL, /**< One byte. */
  TESSERA_COMPLEX64
} TesseraDType;

/** Makes a tensor from a copy of row-major values. */
TESSERA_C TesseraTensor* tessera_tensor(TesseraEngine* engine, TesseraDType dtype, const int64_t* shape,
                                        int rank, const void* values, size_t bytes);
TESSERA_C void tessera_tensor_release(TesseraTensor* tensor);
TESSERA_C int tessera_tensor_rank(const TesseraTensor* tensor);
/** The size along an axis. A negative axis counts from the end. */
TESSERA_C int64_t tessera_tensor_size(const TesseraTensor* tensor, int axis);
/** Returns a TesseraDType. */
TESSERA_C int tessera_tensor_dtype(const TesseraTensor* tensor);
TESSERA_C int64_t tessera_tensor_bytes(const TesseraTensor* tensor);
/** Copies the values out, and waits for the GPU. `dtype` must be the tensor's. */
TESSERA_C TesseraStatus tessera_tensor_read(const TesseraTensor* tensor, TesseraDType dtype, void* values,
                                            size_t bytes);

/** Starts a download, and does not wait. */
TESSERA_C TesseraReadback* tessera_readback(const TesseraTensor* tensor);
/** Returns 1 if tessera_readback_get would not wait, and otherwise 0. */
TESSERA_C int tessera_readback_ready(const TesseraReadback* readback);
/** Waits for the download, and copies the values out. */
TESSERA_C TesseraStatus tessera_readback_get(const TesseraReadback* readback, TesseraDType dtype,
                                             void* values, size_t bytes);
TESSERA_C void tessera_readback_release(TesseraReadback* readback);

/** @} */

/** @name Your textures and framebuffers
 * A call only borrows them until it returns.
 * @{ */

typedef enum TesseraOrigin {
  TESSERA_USUAL_ORIGIN, /**< Top left for a texture, and bottom left for a framebuffer. */
  TESSERA_TOP_LEFT,     /**< As a decoded picture is uploaded. */
  TESSERA_BOTTOM_LEFT   /**< As GL renders. */
} TesseraOrigin;

/** Describes your texture or framebuffer. */
typedef struct TesseraSurface {
  size_t size;
  uint32_t name;
  int is_framebuffer; /**< A framebuffer can only be drawn to. Its name 0 is the window. */
  int width, height;
  /** The sized internal format, by default GL_RGBA8. For any depth format, give GL_DEPTH_COMPONENT. */
  uint32_t
      format; /* The sized internal format, by default GL_RGBA8; GL_DEPTH_COMPONENT for any with depth. */
  uint32_t target; /**< The texture's target, by default GL_TEXTURE_2D. */
  TesseraOrigin origin;
  int rect[4]; /**< The part that is used, as glViewport takes it. By default the whole. */
  /** For an external texture: 16 numbers, as Android's SurfaceTexture gives them. */
  const float* transform;
} TesseraSurface;

/** How a picture is drawn. The picture has 1 to 4 channels, and its floats span 0..1. */
typedef struct TesseraDrawing {
  size_t size;
  const TesseraTensor* picture;
  uint32_t format; /**< The format of the targets that a plan will get. */
  int smooth;      /**< Scales it linearly. */
  int blend;       /**< Lays it over what the target holds. */
  int premultiply;
  int linear_light; /**< Writes it with the sRGB encoding. */
} TesseraDrawing;

/** Copies a texture's values into a tensor, [H, W, C]. 8-bit formats give uint8, and others floats. */
TESSERA_C TesseraTensor* tessera_snapshot(TesseraEngine* engine, const TesseraSurface* texture);
/** Draws a picture now, without a plan. */
TESSERA_C TesseraStatus tessera_draw(const TesseraDrawing* drawing, const TesseraSurface* target);

/** @} */

/** @name Arguments of ops, kernels and plans
 * @{ */

typedef enum TesseraKind {
  TESSERA_TENSOR,
  TESSERA_INTEGER,
  TESSERA_REAL,
  TESSERA_TEXT,
  TESSERA_TEXTURE,
  TESSERA_SLICE
} TesseraKind;

/** One argument. Without a name, it takes the next position. To give a list or a vector, give its values
 * one after the other, under the same name. This struct will not grow. */
typedef struct TesseraValue {
  const char* name;
  TesseraKind kind;
  const void* object;
  double real;
  int64_t integers[3];
} TesseraValue;

static inline TesseraValue tessera_with_tensor(const char* name, const TesseraTensor* tensor) {
  TesseraValue value = {name, TESSERA_TENSOR, tensor, 0, {0, 0, 0}};
  return value;
}
/** An integer. It also sets a switch, which 1 turns on. */
static inline TesseraValue tessera_with_integer(const char* name, int64_t integer) {
  TesseraValue value = {name, TESSERA_INTEGER, NULL, 0, {integer, 0, 0}};
  return value;
}
static inline TesseraValue tessera_with_real(const char* name, double real) {
  TesseraValue value = {name, TESSERA_REAL, NULL, real, {0, 0, 0}};
  return value;
}
/** A text: the name of a choice, or an equation. */
static inline TesseraValue tessera_with_text(const char* name, const char* text) {
  TesseraValue value = {name, TESSERA_TEXT, text, 0, {0, 0, 0}};
  return value;
}
static inline TesseraValue tessera_with_texture(const char* name, const TesseraSurface* texture) {
  TesseraValue value = {name, TESSERA_TEXTURE, texture, 0, {0, 0, 0}};
  return value;
}
/** A slice as in Python, so ends that are out of range are clamped. */
static inline TesseraValue tessera_with_slice(const char* name, int64_t start, int64_t stop, int64_t step) {
  TesseraValue value = {name, TESSERA_SLICE, NULL, 0, {start, stop, step}};
  return value;
}

/** Expands to two arguments: an array of these values, and its length. The values are evaluated once. */
#define TESSERA_VALUES(...) \
  (const TesseraValue[]){__VA_ARGS__}, sizeof((const TesseraValue[]){__VA_ARGS__}) / sizeof(TesseraValue)

/** @} */

/** @name Ops, kernels and models
 * These only describe work, which runs when a result is needed.
 *
 * A function that gives several tensors puts them into `results`, and returns how many there are. It
 * fails if there are more than `room`.
 * @{ */

/** The name of op number `index`, from 0, or NULL after the last. `tessera ops` describes them. */
TESSERA_C const char* tessera_op_name(size_t index);
/** Applies the op of this name to `x`. `values` are its further arguments. */
TESSERA_C TesseraTensor* tessera_op(const char* name, const TesseraTensor* x, const TesseraValue* values,
                                    size_t count);
/** As tessera_op, for an op with several results. */
TESSERA_C int tessera_op_results(const char* name, const TesseraTensor* x, const TesseraValue* values,
                                 size_t count, TesseraTensor** results, size_t room);

typedef struct TesseraKernel TesseraKernel;

/** Makes a kernel from the text of a kernel file. It belongs to no engine. */
TESSERA_C TesseraKernel* tessera_kernel(const char* text);
TESSERA_C void tessera_kernel_release(TesseraKernel* kernel);
/** Applies a kernel. Give its inputs in order, and its uniforms by name. Integers with no name are the
 * shape of its outputs, which a kernel with no input needs. */
TESSERA_C int tessera_kernel_apply(const TesseraKernel* kernel, TesseraEngine* engine,
                                   const TesseraValue* values, size_t count, TesseraTensor** results,
                                   size_t room);

typedef struct TesseraNetwork TesseraNetwork;

/** Loads an ONNX or TFLite model from a file. */
TESSERA_C TesseraNetwork* tessera_network_load(TesseraEngine* engine, const char* path);
/** Loads an ONNX or TFLite model from the bytes of its file. */
TESSERA_C TesseraNetwork* tessera_network_parse(TesseraEngine* engine, const void* file, size_t bytes);
TESSERA_C void tessera_network_release(TesseraNetwork* network);
/** The name of input number `index`, from 0, or NULL after the last. Valid while the handle lives. */
TESSERA_C const char* tessera_network_input_name(const TesseraNetwork* network, size_t index);
/** The name of output number `index`, from 0, or NULL after the last. Valid while the handle lives. */
TESSERA_C const char* tessera_network_output_name(const TesseraNetwork* network, size_t index);
/** The size of an input along an axis, or 0 if the model leaves it free. */
TESSERA_C int64_t tessera_network_input_size(const TesseraNetwork* network, size_t index, int axis);
/** Applies the model as one more op. Give its inputs in order or by name. */
TESSERA_C int tessera_network_apply(const TesseraNetwork* network, const TesseraValue* values, size_t count,
                                    TesseraTensor** results, size_t room);
/** Runs the model now, through a plan that it keeps. This also takes models whose shapes depend on data. */
TESSERA_C int tessera_network_run(const TesseraNetwork* network, const TesseraValue* values, size_t count,
                                  TesseraTensor** results, size_t room);

/** @} */

/** @name Plans
 * @{ */

typedef struct TesseraPlan TesseraPlan;

/** Makes a placeholder for a tensor that a plan gets in each run. `name` may be NULL. */
TESSERA_C TesseraTensor* tessera_input(TesseraEngine* engine, const char* name, TesseraDType dtype,
                                       const int64_t* shape, int rank);
/** Makes a placeholder for a texture like this one. `name` may be NULL. */
TESSERA_C TesseraTensor* tessera_image_input(TesseraEngine* engine, const char* name,
                                             const TesseraSurface* like);
/** Makes a placeholder for 1 to 16 numbers. `name` may be NULL. */
TESSERA_C TesseraTensor* tessera_number_input(TesseraEngine* engine, const char* name, int count);
/** Makes a placeholder for a value that a plan carries from run to run. */
TESSERA_C TesseraTensor* tessera_state(const TesseraTensor* initial);

/** What a plan takes, gives, draws and remembers. */
typedef struct TesseraPlanParts {
  size_t size;
  TesseraTensor* const* inputs;
  size_t input_count;
  TesseraTensor* const* outputs;
  size_t output_count;
  const TesseraDrawing* const* drawings;
  size_t drawing_count;
  TesseraTensor* const* states;
  TesseraTensor* const* next_states; /**< What each state becomes after a run. */
  size_t state_count;
  int deferred; /**< Leaves the compiling to tessera_plan_prepare. */
} TesseraPlanParts;

/** Compiles a plan. */
TESSERA_C TesseraPlan* tessera_plan(TesseraEngine* engine, const TesseraPlanParts* parts);
TESSERA_C void tessera_plan_release(TesseraPlan* plan);
/** Compiles a deferred plan for about this long. Returns 1 if it is ready, and otherwise 0. */
TESSERA_C int tessera_plan_prepare(TesseraPlan* plan, int64_t microseconds);
/** Runs the plan and gives its outputs, without waiting for the GPU. Give a target for each drawing, or
 * NULL to leave that drawing out. */
TESSERA_C int tessera_plan_run(TesseraPlan* plan, const TesseraValue* values, size_t count,
                               const TesseraSurface* const* targets, size_t target_count,
                               TesseraTensor** results, size_t room);
/** The present value of a state. */
TESSERA_C TesseraTensor* tessera_plan_state(const TesseraPlan* plan, const TesseraTensor* state);
/** Replaces the present value of a state. */
TESSERA_C TesseraStatus tessera_plan_set_state(TesseraPlan* plan, const TesseraTensor* state,
                                               const TesseraTensor* value);
/** Puts every state back to its initial value. */
TESSERA_C TesseraStatus tessera_plan_reset(TesseraPlan* plan);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
