// tesserafilter: the command line's steps on GL memory.

#include <gst/gl/gl.h>

#include <functional>
#include <mutex>

#include "tools/bindings/gstreamer/frame_filter.hpp"

using tessera::gstreamer::FrameFilter;
using tessera::gstreamer::Settings;

namespace {

struct Members {
  std::mutex mutex;  ///< For `settings`, which any thread may set.
  Settings settings;
  std::optional<FrameFilter> filter;  ///< On the GL thread.
};

struct TesseraFilter {
  GstGLFilter parent;
  Members* members;
};

struct TesseraFilterClass {
  GstGLFilterClass parent;
};

// NOLINTNEXTLINE(readability-identifier-naming): GObject's own names.
G_DEFINE_TYPE(TesseraFilter, tessera_filter, GST_TYPE_GL_FILTER)

enum Property : guint { Steps = 1, Uniforms, Opaque };

Members& members_of(void* element) { return *static_cast<TesseraFilter*>(element)->members; }

void set_property(GObject* element, guint property, const GValue* value, GParamSpec* /*spec*/) {
  Members& members = members_of(element);
  {
    const std::scoped_lock lock(members.mutex);
    if (property == Opaque) {
      members.settings.opaque = g_value_get_boolean(value) != FALSE;
    } else {
      const char* text = g_value_get_string(value);
      (property == Steps ? members.settings.steps : members.settings.uniforms) = text != nullptr ? text : "";
    }
  }
  // Other steps may give another size.
  if (property == Steps) gst_base_transform_reconfigure_src(GST_BASE_TRANSFORM(element));
}

void get_property(GObject* element, guint property, GValue* value, GParamSpec* /*spec*/) {
  Members& members = members_of(element);
  const std::scoped_lock lock(members.mutex);
  if (property == Opaque) return g_value_set_boolean(value, members.settings.opaque ? TRUE : FALSE);
  g_value_set_string(value, (property == Steps ? members.settings.steps : members.settings.uniforms).c_str());
}

/// On the GL thread, with the present settings. What `work` throws goes to the bus.
bool attempt(void* element, const std::function<void(FrameFilter&)>& work) try {
  Members& members = members_of(element);
  GstGLContext* context = GST_GL_BASE_FILTER(element)->context;
  if (!members.filter) {
    const auto load = [context](const char* name) {
      return reinterpret_cast<tessera::HostContext::Function>(gst_gl_context_get_proc_address(context, name));
    };
    members.filter.emplace(tessera::HostContext{load}, std::string(g_get_user_cache_dir()) + "/tessera");
  }
  std::unique_lock lock(members.mutex);
  const Settings settings = members.settings;
  lock.unlock();
  for (const std::string& name : members.filter->apply(settings))
    GST_ELEMENT_WARNING(element, LIBRARY, SETTINGS, ("no step takes the uniform '%s'", name.c_str()),
                        (nullptr));
  work(*members.filter);
  return true;
} catch (const std::exception& error) {
  GST_ELEMENT_ERROR(element, LIBRARY, FAILED, ("%s", error.what()), (nullptr));
  return false;
}

void on_gl_thread(void* element, std::function<void()> work) {
  gst_gl_context_thread_add(
      GST_GL_BASE_FILTER(element)->context,
      [](GstGLContext* /*context*/, gpointer data) { (*static_cast<std::function<void()>*>(data))(); },
      &work);
}

/// Prefers the size that the steps give. To any other that downstream asks for, the result is scaled.
GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection direction, GstCaps* caps, GstCaps* others) {
  GstVideoInfo frame;
  if (direction == GST_PAD_SINK && gst_video_info_from_caps(&frame, caps) != FALSE &&
      gst_gl_base_filter_find_gl_context(GST_GL_BASE_FILTER(element)) != FALSE) {
    tessera::pipeline::Size size{frame.width, frame.height};
    double aspect = static_cast<double>(frame.par_n) / frame.par_d;
    bool is_fit = false;
    on_gl_thread(element, [&] {
      is_fit = attempt(element, [&](FrameFilter& filter) {
        size = filter.result_size(frame.width, frame.height);
        aspect = filter.result_aspect(aspect);
      });
    });
    if (!is_fit) {
      gst_caps_unref(others);
      return gst_caps_new_empty();
    }
    others = gst_caps_make_writable(gst_caps_truncate(others));
    GstStructure* result = gst_caps_get_structure(others, 0);
    gst_structure_fixate_field_nearest_int(result, "width", static_cast<int>(size.width));
    gst_structure_fixate_field_nearest_int(result, "height", static_cast<int>(size.height));
    auto width = static_cast<int>(size.width);
    auto height = static_cast<int>(size.height);
    gst_structure_get(result, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, nullptr);
    aspect *= static_cast<double>(size.width * height) / static_cast<double>(size.height * width);
    gst_util_double_to_fraction(aspect, &frame.par_n, &frame.par_d);
    if (gst_structure_has_field(result, "pixel-aspect-ratio") == FALSE)
      gst_structure_set(result, "pixel-aspect-ratio", GST_TYPE_FRACTION, frame.par_n, frame.par_d, nullptr);
    gst_structure_fixate_field_nearest_fraction(result, "pixel-aspect-ratio", frame.par_n, frame.par_d);
  }
  return GST_BASE_TRANSFORM_CLASS(tessera_filter_parent_class)->fixate_caps(element, direction, caps, others);
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  // After a seek, the frames before are no longer the last ones.
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP && GST_GL_BASE_FILTER(element)->context != nullptr) {
    on_gl_thread(element, [&] {
      if (members_of(element).filter) attempt(element, &FrameFilter::reset);
    });
  }
  return GST_BASE_TRANSFORM_CLASS(tessera_filter_parent_class)->sink_event(element, event);
}

gboolean filter_texture(GstGLFilter* element, GstGLMemory* frame, GstGLMemory* target) {
  const auto view_of = [](GstGLMemory* memory) {
    return tessera::TextureView{gst_gl_memory_get_texture_id(memory), gst_gl_memory_get_texture_width(memory),
                                gst_gl_memory_get_texture_height(memory)};
  };
  return attempt(element, [&](FrameFilter& filter) { filter.filter(view_of(frame), view_of(target)); })
             ? TRUE
             : FALSE;
}

void tessera_filter_init(TesseraFilter* self) { self->members = new Members; }

void tessera_filter_class_init(TesseraFilterClass* own) {
  GObjectClass* object = G_OBJECT_CLASS(own);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = [](GObject* element) {
    delete &members_of(element);
    G_OBJECT_CLASS(tessera_filter_parent_class)->finalize(element);
  };
  const auto live =
      static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING);
  g_object_class_install_property(
      object, Steps,
      g_param_spec_string("steps", "Steps", "As on the command line, such as \"--op blur=2\"", "", live));
  g_object_class_install_property(
      object, Uniforms,
      g_param_spec_string("uniforms", "Uniforms",
                          "Numbers for kernels' uniforms and for @NAME, such as \"amount=0.5 tint=1,0.5,0\"",
                          "", live));
  g_object_class_install_property(
      object, Opaque,
      g_param_spec_boolean("opaque", "Opaque", "Ignore the frames' alpha, so that steps get RGB", FALSE,
                           live));

  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(own), "Tessera filter", "Filter/Effect/Video",
      "Runs tensor ops, GLSL kernels, and ONNX and TFLite models on GL memory", "Tessera");
  gst_gl_filter_add_rgba_pad_templates(GST_GL_FILTER_CLASS(own));
  GST_BASE_TRANSFORM_CLASS(own)->fixate_caps = fixate_caps;
  GST_BASE_TRANSFORM_CLASS(own)->sink_event = sink_event;
  GST_GL_BASE_FILTER_CLASS(own)->supported_gl_api =
      static_cast<GstGLAPI>(GST_GL_API_OPENGL3 | GST_GL_API_GLES2);
  GST_GL_BASE_FILTER_CLASS(own)->gl_stop = [](GstGLBaseFilter* element) {
    members_of(element).filter.reset();
    GST_GL_BASE_FILTER_CLASS(tessera_filter_parent_class)->gl_stop(element);
  };
  GST_GL_FILTER_CLASS(own)->filter_texture = filter_texture;
}

gboolean register_elements(GstPlugin* plugin) {
  return gst_element_register(plugin, "tesserafilter", GST_RANK_NONE, tessera_filter_get_type());
}

}  // namespace

#define PACKAGE "tessera"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, tessera,
                  "Tensor ops, kernels and models on OpenGL ES", register_elements, TESSERA_VERSION,
                  "MIT/X11", "Tessera", "Tessera")
