/* tesserafilter while it plays. */

#include <gst/gst.h>
#include <string.h>

#include "check.h"

typedef struct {
  GstElement *pipeline, *source, *filter, *sink;
} Player;

static Player play(const char* properties) {
  gchar* text = g_strdup_printf(
      "appsrc name=source format=time ! glupload ! tesserafilter name=filter %s ! gldownload ! video/x-raw ! "
      "appsink name=sink sync=false",
      properties);
  GstBin* bin = GST_BIN(gst_parse_launch(text, NULL));
  g_free(text);
  gst_element_set_state(GST_ELEMENT(bin), GST_STATE_PLAYING);
  return (Player){GST_ELEMENT(bin), gst_bin_get_by_name(bin, "source"), gst_bin_get_by_name(bin, "filter"),
                  gst_bin_get_by_name(bin, "sink")};
}

static void stop(Player player) {
  gst_element_set_state(player.pipeline, GST_STATE_NULL);
  GstElement* all[] = {player.source, player.filter, player.sink, player.pipeline};
  for (int i = 0; i < 4; ++i) gst_object_unref(all[i]);
}

/* Every byte of the frame is 100. */
static void push(Player player, int width) {
  GstCaps* caps =
      gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, "RGBA", "width", G_TYPE_INT, width,
                          "height", G_TYPE_INT, 8, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
  GstBuffer* buffer = gst_buffer_new_allocate(NULL, (gsize)width * 32, NULL);
  gst_buffer_memset(buffer, 0, 100, (gsize)width * 32);
  GstSample* sample = gst_sample_new(buffer, caps, NULL, NULL);
  GstFlowReturn flow;
  g_signal_emit_by_name(player.source, "push-sample", sample, &flow);
  gst_sample_unref(sample);
  gst_buffer_unref(buffer);
  gst_caps_unref(caps);
}

static int gives(Player player, int width, gsize pixels, const char* rgba) {
  push(player, width);
  GstSample* sample = NULL;
  g_signal_emit_by_name(player.sink, "try-pull-sample", 60 * GST_SECOND, &sample);
  if (sample == NULL) return 0;
  GstBuffer* buffer = gst_sample_get_buffer(sample);
  const int is_right =
      gst_buffer_get_size(buffer) == 4 * pixels && gst_buffer_memcmp(buffer, 4 * pixels - 4, rgba, 4) == 0;
  gst_sample_unref(sample);
  return is_right;
}

static void uniforms_steps_and_sizes_change_while_it_plays(void) {
  const Player player = play("steps=\"--op mul=@gain --op tile=2,1,1\" uniforms=gain=0.5");
  CHECK(gives(player, 16, 16 * 16, "\x32\x32\x32\x32"));
  g_object_set(player.filter, "uniforms", "gain=2", NULL);
  CHECK(gives(player, 16, 16 * 16, "\xC8\xC8\xC8\xC8"));
  CHECK(gives(player, 24, 24 * 16, "\xC8\xC8\xC8\xC8"));
  g_object_set(player.filter, "steps", "", NULL);
  CHECK(gives(player, 24, 24 * 8, "\x64\x64\x64\x64"));
  g_file_set_contents(
      "shift.glsl",
      "#pragma tessera version 1\n#pragma tessera input vec3 x\n#pragma tessera uniform vec3 shift = 0\n"
      "#pragma tessera output vec3 y\nvoid main() { y = x + shift / 255.0; }",
      -1, NULL);
  g_object_set(player.filter, "steps", "--kernel shift.glsl", "uniforms", "shift=1,2,3", "opaque", TRUE,
               NULL);
  CHECK(gives(player, 24, 24 * 8, "\x65\x66\x67\xFF"));
  remove("shift.glsl");
  /* The kernel is not read again. */
  g_object_set(player.filter, "uniforms", "shift=3,2,1", NULL);
  CHECK(gives(player, 24, 24 * 8, "\x67\x66\x65\xFF"));
  stop(player);
}

static void errors_go_to_the_bus(void) {
  const char* cases[][2] = {{"steps=\"--model missing.onnx\"", "missing.onnx"},
                            {"steps=\"--op %s\"", "no op '%s'"},
                            {"steps=\"--op sum\"", "not a picture"},
                            {"uniforms=gain=much", "'much'"}};
  for (int i = 0; i < 4; ++i) {
    const Player player = play(cases[i][0]);
    push(player, 16);
    GstMessage* message =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(player.pipeline), 60 * GST_SECOND, GST_MESSAGE_ERROR);
    GError* error = NULL;
    if (message != NULL) gst_message_parse_error(message, &error, NULL);
    CHECK(error != NULL && strstr(error->message, cases[i][1]) != NULL);
    g_clear_error(&error);
    gst_clear_message(&message);
    stop(player);
  }
}

static void frames_leak_nothing(void) {
  const Player player = play("steps=\"--op mul=@gain\" uniforms=gain=1");
  long heap = 0;
  int frame = -500;
  for (; frame < 10000; ++frame) {
    if (frame == 0) heap = heap_bytes();
    g_object_set(player.filter, "uniforms", frame % 2 == 0 ? "gain=0.5" : "gain=2", NULL);
    if (!gives(player, 16, 16 * 8, frame % 2 == 0 ? "\x32\x32\x32\x32" : "\xC8\xC8\xC8\xC8")) break;
  }
  /* Less than the smallest allocation for each frame. */
  CHECK(frame == 10000 && heap_bytes() - heap < 10000 * 16);
  stop(player);
}

int main(void) {
  gst_init(NULL, NULL);
  run_case(uniforms_steps_and_sizes_change_while_it_plays);
  run_case(errors_go_to_the_bus);
  run_case(frames_leak_nothing);
  return summary();
}
