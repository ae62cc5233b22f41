/* Tessera from C99. Link tessera-c; docs/c.md is the manual.
 *
 * Errors. A function that fails returns NULL, -1 or a status other than TESSERA_OK, and changes nothing that
 * it was given. tessera_error_code and tessera_error_message then tell why. A null handle is such an error.
 *
 * Handles. Each that a function returns is yours, and goes to its own release function, which also takes
 * NULL. What is made from a handle does not need it afterwards, but all need their engine to be open. An
 * engine and what belongs to it are for one thread at a time.
 *
 * Structs. Later releases may add fields at the end of those that begin with `size`. Set that to the struct's
 * sizeof and the fields that you leave out to 0, as TESSERA_STRUCT does. */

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

/* The address of a struct with these fields, as in TESSERA_STRUCT(TesseraSurface, .name = texture). */
#define TESSERA_STRUCT(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

/* ---- Errors */

/* The numbers of tessera::ErrorCode. Later releases may add more. */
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

/* Of the last failure on this thread. The text is valid until the next. */
TESSERA_C TesseraStatus tessera_error_code(void);
TESSERA_C const char* tessera_error_message(void);

/* ---- Engines */

typedef struct TesseraEngine TesseraEngine;

typedef struct TesseraEngineOptions {
  size_t size;
  int half_storage;    /* Floats are stored as float16. */
  int half_arithmetic; /* Large products multiply in float16. */
  size_t memory_budget_bytes;
  double pass_budget;    /* The most operations in one draw or dispatch. */
  const char* cache_dir; /* For compiled shaders. */
  const char* device;    /* Of a headless engine: an index, a UUID, or "cuda:N". */
  /* Such as eglGetCurrentContext. A call with another context current is then an error. */
  void* (*current_context)(void);
} TesseraEngineOptions;

typedef void (*TesseraGlFunction)(void);

/* These make an EGL context, or adopt the current one with a loader such as glfwGetProcAddress. `options` may
 * be NULL. Release an attached engine while its context is current, or abandon it first. */
TESSERA_C TesseraEngine* tessera_engine_headless(const TesseraEngineOptions* options);
TESSERA_C TesseraEngine* tessera_engine_attach(TesseraGlFunction (*load)(const char* name),
                                               const TesseraEngineOptions* options);
/* Closes it too. Its other handles can then only be released. */
TESSERA_C void tessera_engine_release(TesseraEngine* engine);
/* Closes it with no GL call, for when the context has gone. */
TESSERA_C TesseraStatus tessera_engine_abandon(TesseraEngine* engine);
/* Lets another thread use a headless engine. */
TESSERA_C TesseraStatus tessera_engine_release_thread(TesseraEngine* engine);
/* Valid while the handle lives. */
TESSERA_C const char* tessera_engine_renderer(const TesseraEngine* engine);
/* Of its textures, idle ones included. */
TESSERA_C int64_t tessera_engine_bytes(const TesseraEngine* engine);

/* ---- Tensors */

typedef struct TesseraTensor TesseraTensor;
typedef struct TesseraReadback TesseraReadback;

typedef enum TesseraDType {
  TESSERA_FLOAT32,
  TESSERA_FLOAT16,
  TESSERA_INT32,
  TESSERA_INT64,
  TESSERA_UINT8,
  TESSERA_BOOL, /* One byte. */
  TESSERA_COMPLEX64
} TesseraDType;

/* A copy of row-major values. Here and below, `bytes` must be the tensor's. */
TESSERA_C TesseraTensor* tessera_tensor(TesseraEngine* engine, TesseraDType dtype, const int64_t* shape,
                                        int rank, const void* values, size_t bytes);
TESSERA_C void tessera_tensor_release(TesseraTensor* tensor);
TESSERA_C int tessera_tensor_rank(const TesseraTensor* tensor);
/* A negative axis counts from the end. */
TESSERA_C int64_t tessera_tensor_size(const TesseraTensor* tensor, int axis);
/* A TesseraDType. */
TESSERA_C int tessera_tensor_dtype(const TesseraTensor* tensor);
TESSERA_C int64_t tessera_tensor_bytes(const TesseraTensor* tensor);
/* Waits for the GPU. `dtype` must be the tensor's. */
TESSERA_C TesseraStatus tessera_tensor_read(const TesseraTensor* tensor, TesseraDType dtype, void* values,
                                            size_t bytes);

/* Starts a download, and does not wait. */
TESSERA_C TesseraReadback* tessera_readback(const TesseraTensor* tensor);
/* 1 if tessera_readback_get would not wait, and otherwise 0. */
TESSERA_C int tessera_readback_ready(const TesseraReadback* readback);
TESSERA_C TesseraStatus tessera_readback_get(const TesseraReadback* readback, TesseraDType dtype,
                                             void* values, size_t bytes);
TESSERA_C void tessera_readback_release(TesseraReadback* readback);

/* ---- Your textures and framebuffers, which a call borrows until it returns */

typedef enum TesseraOrigin {
  TESSERA_USUAL_ORIGIN, /* Top left for a texture, and bottom left for a framebuffer. */
  TESSERA_TOP_LEFT,     /* As a decoded picture is uploaded. */
  TESSERA_BOTTOM_LEFT   /* As GL renders. */
} TesseraOrigin;

typedef struct TesseraSurface {
  size_t size;
  uint32_t name;
  int is_framebuffer; /* Then it can only be drawn to, and the name 0 is the window. */
  int width, height;
  uint32_t
      format; /* The sized internal format, by default GL_RGBA8; GL_DEPTH_COMPONENT for any with depth. */
  uint32_t target; /* Of a texture, by default GL_TEXTURE_2D. */
  TesseraOrigin origin;
  int rect[4];            /* The part that is used, as glViewport takes it. By default all. */
  const float* transform; /* Of an external texture: 16 numbers, as Android's SurfaceTexture gives them. */
} TesseraSurface;

/* How a picture is drawn: one of 1 to 4 channels, whose floats span 0..1. */
typedef struct TesseraDrawing {
  size_t size;
  const TesseraTensor* picture;
  uint32_t format; /* Of the targets that a plan will get. */
  int smooth;      /* Scales it linearly. */
  int blend;       /* Lays it over what the target holds. */
  int premultiply;
  int linear_light; /* Writes it with the sRGB encoding. */
} TesseraDrawing;

/* A copy of a texture's values, [H, W, C]: uint8 for 8-bit formats, and otherwise floats. */
TESSERA_C TesseraTensor* tessera_snapshot(TesseraEngine* engine, const TesseraSurface* texture);
TESSERA_C TesseraStatus tessera_draw(const TesseraDrawing* drawing, const TesseraSurface* target);

/* ---- Arguments of ops, kernels and plans */

typedef enum TesseraKind {
  TESSERA_TENSOR,
  TESSERA_INTEGER,
  TESSERA_REAL,
  TESSERA_TEXT,
  TESSERA_TEXTURE,
  TESSERA_SLICE
} TesseraKind;

/* Without a name it takes the next place. A list, or a vector of numbers, is its values one after the other,
 * under one name. This struct will not grow. */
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
/* Also for a switch, which 1 turns on. */
static inline TesseraValue tessera_with_integer(const char* name, int64_t integer) {
  TesseraValue value = {name, TESSERA_INTEGER, NULL, 0, {integer, 0, 0}};
  return value;
}
static inline TesseraValue tessera_with_real(const char* name, double real) {
  TesseraValue value = {name, TESSERA_REAL, NULL, real, {0, 0, 0}};
  return value;
}
/* A choice, or an equation. */
static inline TesseraValue tessera_with_text(const char* name, const char* text) {
  TesseraValue value = {name, TESSERA_TEXT, text, 0, {0, 0, 0}};
  return value;
}
static inline TesseraValue tessera_with_texture(const char* name, const TesseraSurface* texture) {
  TesseraValue value = {name, TESSERA_TEXTURE, texture, 0, {0, 0, 0}};
  return value;
}
/* As in Python, so ends out of range are clamped. */
static inline TesseraValue tessera_with_slice(const char* name, int64_t start, int64_t stop, int64_t step) {
  TesseraValue value = {name, TESSERA_SLICE, NULL, 0, {start, stop, step}};
  return value;
}

/* A list of values and its length, as two arguments. The values are evaluated once. */
#define TESSERA_VALUES(...) \
  (const TesseraValue[]){__VA_ARGS__}, sizeof((const TesseraValue[]){__VA_ARGS__}) / sizeof(TesseraValue)

/* ---- Ops, kernels and models. They only describe work, which runs when a result is needed.
 *
 * Those that give several tensors put them into `results`, and return how many. It is an error if that is
 * more than `room`. */

/* The name of an op, from 0 on, and NULL after the last. `tessera ops` describes them. */
TESSERA_C const char* tessera_op_name(size_t index);
TESSERA_C TesseraTensor* tessera_op(const char* name, const TesseraTensor* x, const TesseraValue* values,
                                    size_t count);
TESSERA_C int tessera_op_results(const char* name, const TesseraTensor* x, const TesseraValue* values,
                                 size_t count, TesseraTensor** results, size_t room);

typedef struct TesseraKernel TesseraKernel;

/* From the text of a kernel file. It belongs to no engine. */
TESSERA_C TesseraKernel* tessera_kernel(const char* text);
TESSERA_C void tessera_kernel_release(TesseraKernel* kernel);
/* Its inputs come in order, and its uniforms by name. Integers with no name are the shape of its outputs,
 * which a kernel with no input needs. */
TESSERA_C int tessera_kernel_apply(const TesseraKernel* kernel, TesseraEngine* engine,
                                   const TesseraValue* values, size_t count, TesseraTensor** results,
                                   size_t room);

typedef struct TesseraNetwork TesseraNetwork;

/* An ONNX or TFLite model, from its file or its bytes. */
TESSERA_C TesseraNetwork* tessera_network_load(TesseraEngine* engine, const char* path);
TESSERA_C TesseraNetwork* tessera_network_parse(TesseraEngine* engine, const void* file, size_t bytes);
TESSERA_C void tessera_network_release(TesseraNetwork* network);
/* From 0 on, and NULL after the last. Valid while the handle lives. */
TESSERA_C const char* tessera_network_input_name(const TesseraNetwork* network, size_t index);
TESSERA_C const char* tessera_network_output_name(const TesseraNetwork* network, size_t index);
/* 0 if the model leaves it free. */
TESSERA_C int64_t tessera_network_input_size(const TesseraNetwork* network, size_t index, int axis);
/* As one more op, on tensors in order or by name. */
TESSERA_C int tessera_network_apply(const TesseraNetwork* network, const TesseraValue* values, size_t count,
                                    TesseraTensor** results, size_t room);
/* Runs it now, through a plan that it keeps. This also takes models whose shapes depend on data. */
TESSERA_C int tessera_network_run(const TesseraNetwork* network, const TesseraValue* values, size_t count,
                                  TesseraTensor** results, size_t room);

/* ---- Plans */

typedef struct TesseraPlan TesseraPlan;

/* These stand for what a plan gets in each run: a tensor, a texture like this one, or 1 to 16 numbers. `name`
 * may be NULL. */
TESSERA_C TesseraTensor* tessera_input(TesseraEngine* engine, const char* name, TesseraDType dtype,
                                       const int64_t* shape, int rank);
TESSERA_C TesseraTensor* tessera_image_input(TesseraEngine* engine, const char* name,
                                             const TesseraSurface* like);
TESSERA_C TesseraTensor* tessera_number_input(TesseraEngine* engine, const char* name, int count);
/* Stands for a value that a plan carries from run to run. */
TESSERA_C TesseraTensor* tessera_state(const TesseraTensor* initial);

typedef struct TesseraPlanParts {
  size_t size;
  TesseraTensor* const* inputs;
  size_t input_count;
  TesseraTensor* const* outputs;
  size_t output_count;
  const TesseraDrawing* const* drawings;
  size_t drawing_count;
  TesseraTensor* const* states;
  TesseraTensor* const* next_states; /* What each state becomes after a run. */
  size_t state_count;
  int deferred; /* Leaves the compiling to tessera_plan_prepare. */
} TesseraPlanParts;

TESSERA_C TesseraPlan* tessera_plan(TesseraEngine* engine, const TesseraPlanParts* parts);
TESSERA_C void tessera_plan_release(TesseraPlan* plan);
/* Compiles for about so long. 1 if it is ready, and otherwise 0. */
TESSERA_C int tessera_plan_prepare(TesseraPlan* plan, int64_t microseconds);
/* There is a target for each drawing, or NULL to leave that out. Gives the outputs, and does not wait for the
 * GPU. */
TESSERA_C int tessera_plan_run(TesseraPlan* plan, const TesseraValue* values, size_t count,
                               const TesseraSurface* const* targets, size_t target_count,
                               TesseraTensor** results, size_t room);
TESSERA_C TesseraTensor* tessera_plan_state(const TesseraPlan* plan, const TesseraTensor* state);
TESSERA_C TesseraStatus tessera_plan_set_state(TesseraPlan* plan, const TesseraTensor* state,
                                               const TesseraTensor* value);
TESSERA_C TesseraStatus tessera_plan_reset(TesseraPlan* plan);

#ifdef __cplusplus
}
#endif

#endif
