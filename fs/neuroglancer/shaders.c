#include "neuroglancer/shaders.h"

#include "format/number.h"
#include "neuroglancer/activity.h"

#include <math.h>

/* A colour that can be chosen takes one of the 256 uniforms that WebGL is sure to have. */
enum { MAX_COLOUR_CONTROLS = 128, MAX_WORD_BYTES = 60 };

/* The viewer labels a control with its identifier, so a name is reduced to letters and digits with
 * single underscores between them. `taken` owns the result, and no two are the same. */
static const char *word_for(const char *name, GHashTable *taken)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *ascii = g_str_to_ascii(valid, "C");
    GString *word = g_string_new(NULL);
    for (const char *at = ascii; *at && word->len < MAX_WORD_BYTES; at++)
        if (g_ascii_isalnum(*at)) {
            g_string_append(word, at == ascii || !g_ascii_isalnum(at[-1]) ? "_" : "");
            g_string_append_c(word, *at);
        }
    size_t stem = word->len;
    for (size_t n = 2; !word->len || g_hash_table_contains(taken, word->str); n++)
        g_string_append_printf(g_string_truncate(word, stem), "_%zu", n);
    g_hash_table_add(taken, word->str);
    return g_string_free(word, false);
}

static void put_colour(GString *out, const char *colour)
{
    uint64_t rgb = g_ascii_strtoull(colour + 1, NULL, 16);
    g_string_append_printf(out, "vec3(%u, %u, %u) / 255.0", (unsigned)(rgb >> 16),
                           (unsigned)(rgb >> 8 & 0xff), (unsigned)(rgb & 0xff));
}

/* With a point and in any locale, as GLSL needs it. */
static void put_real(GString *out, const char *before, double value)
{
    char digits[NUMBER_BYTES];
    g_string_append_len(g_string_append(out, before), digits,
                        decimal_print(digits, value) - digits);
}

/* The viewer has only discs, so a rim stands in for the other shapes of the plots. */
static const char mark_function[] =
    "#uicontrol float size slider(min=0.2, max=4, default=1, step=0.1)\n"
    "void mark(vec3 colour, float pixels, int shape) {\n"
    "  setColor(shape == 1 ? vec3(1.0) : colour);\n"
    "  setPointMarkerBorderColor(shape < 2 ? colour : shape == 2 ? vec3(0.0) : vec3(0.7));\n"
    "  setPointMarkerBorderWidth(shape == 0 ? 0.0 : 0.3 * size * pixels);\n"
    "  setPointMarkerSize(size * pixels * (shape == 0 ? 1.0 : 0.6));\n"
    "}\n";

/* `draw` defines the function of that name, which takes the arguments of `mark`. */
static char *shader_for_points(const char *property, const char *draw, const struct look *looks,
                               size_t count)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) cases = g_string_new(NULL);
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (looks[i].pixels == 0)
            continue;
        const char *word = word_for(looks[i].name, taken);
        g_string_append_printf(out, "#uicontrol bool show%s checkbox(default=true)\n", word);
        g_string_append_printf(cases, "  if (show%s && index == %zuu) look = Look(", word, i);
        if (g_hash_table_size(taken) <= MAX_COLOUR_CONTROLS) {
            g_string_append_printf(out, "#uicontrol vec3 colour%s color(default=\"%s\")\n", word,
                                   looks[i].mark.colour);
            g_string_append_printf(cases, "colour%s", word);
        } else
            put_colour(cases, looks[i].mark.colour);
        put_real(cases, ", ", round(looks[i].pixels * 10) / 10);
        g_string_append_printf(cases, ", %d);\n", (int)looks[i].mark.shape);
    }
    /* Each call is compiled anew, which with one for each of many looks takes minutes. */
    g_string_append_printf(out,
                           "%s%s"
                           "struct Look { vec3 colour; float pixels; int shape; };\n"
                           "void main() {\n"
                           "  uint index = prop_%s();\n"
                           "  Look look = Look(vec3(0.0), 0.0, 0);\n"
                           "%s"
                           "  if (look.pixels == 0.0) discard;\n"
                           "  draw(look.colour, look.pixels, look.shape);\n"
                           "}\n",
                           mark_function, draw, property, cases->str);
    return g_string_free(out, false);
}

/* Defines `on_scale`, which gives the colour for a value, and a slider for the top of that scale.
 */
static void put_scale(GString *out, const char *slider, double top)
{
    g_string_append_printf(out, "#uicontrol float %s", slider);
    put_real(out, " slider(min=0, max=", 2 * top);
    put_real(out, ", default=", top);
    g_string_append_printf(
        out,
        ")\n"
        "vec3 on_scale(float value) {\n"
        "  float share = 2.0 * clamp(value / max(%s, 1e-6), 0.0, 1.0);\n"
        "  vec3 colour = mix(vec3" SCALE_LOW ", vec3" SCALE_MIDDLE ", min(share, 1.0));\n"
        "  return mix(colour, vec3" SCALE_TOP ", max(share - 1.0, 0.0)) / 255.0;\n"
        "}\n",
        slider);
}

/* A cell that was not recorded has NaN, which a graphics card need not compare rightly. */
static void put_rate_colours(GString *out, double top_rate_hz)
{
    g_string_append(out, "#uicontrol bool colour_by_rate checkbox(default=true)\n");
    put_scale(out, "top_rate_hz", top_rate_hz);
    g_string_append(out, "bool recolour(inout vec3 colour, inout float pixels, inout int shape) {\n"
                         "  if (!colour_by_rate) return false;\n"
                         "  colour = on_scale(prop_" RATE_PROPERTY "());\n"
                         "  shape = 0;\n"
                         "  if (floatBitsToUint(prop_" RATE_PROPERTY
                         "()) << 1 <= 0xff000000u) return true;\n"
                         "  colour = vec3(0.8);\n"
                         "  pixels *= 0.6;\n"
                         "  return true;\n"
                         "}\n");
}

/* Those behind the middle of the network grow paler, which gives a cloud of flat discs its depth.
 * A colour that stands for a rate stays as it is. */
char *shader_for_somata(const struct look *types, size_t count, const struct bounds *bounds,
                        double top_rate_hz)
{
    g_autoptr(GString) draw = g_string_new("#uicontrol bool faint checkbox(default=false)\n");
    if (top_rate_hz > 0)
        put_rate_colours(draw, top_rate_hz);
    for (size_t k = 0; k < 3; k++)
        put_real(draw, k ? ", " : "const vec3 low = vec3(", bounds->low[k]);
    for (size_t k = 0; k < 3; k++)
        put_real(draw, k ? ", " : "), high = vec3(", bounds->high[k]);
    g_string_append_printf(
        draw,
        ");\n"
        "void draw(vec3 colour, float pixels, int shape) {\n"
        "  vec3 away = transpose(uModelViewProjection)[2].xyz;\n"
        "  vec3 at = projectModelVectorToSubspace(getVertexPosition0());\n"
        "  float depth = dot(normalize(away), 2.0 * at - low - high) / distance(low, high);\n"
        "%s"
        "  float pale = faint ? 0.55 : 0.7 * smoothstep(-0.1, 0.7, depth);\n"
        "  mark(mix(colour, vec3(1.0), pale), faint ? 0.6 * pixels : pixels, shape);\n"
        "}\n",
        top_rate_hz > 0 ? "  if (recolour(colour, pixels, shape)) depth = -1.0;\n" : "");
    return shader_for_points("type", draw->str, types, count);
}

/* A dark rim tells them from somata. The same shader draws their lines. */
char *shader_for_synapses(const struct look *sets, size_t count)
{
    static const char draw[] = "void draw(vec3 colour, float pixels, int shape) {\n"
                               "  mark(colour, pixels, shape);\n"
                               "  setLineColor(colour);\n"
                               "  setLineWidth(0.5 * size);\n"
                               "  setEndpointMarkerColor(colour);\n"
                               "  setEndpointMarkerSize(size * pixels, 0.0);\n"
                               "  if (shape != 0) return;\n"
                               "  setPointMarkerBorderColor(0.4 * colour);\n"
                               "  setPointMarkerBorderWidth(0.7);\n"
                               "}\n";
    return shader_for_points("set", draw, sets, count);
}

/* A ring around the soma, which still shows its rate. */
char *shader_for_spikes(const struct look *types, size_t count)
{
    static const char draw[] = "void draw(vec3 colour, float pixels, int shape) {\n"
                               "  setColor(vec4(colour, 0.0));\n"
                               "  setPointMarkerBorderColor(colour);\n"
                               "  setPointMarkerBorderWidth(0.6 * size * pixels);\n"
                               "  setPointMarkerSize(1.5 * size * pixels);\n"
                               "}\n";
    return shader_for_points("type", draw, types, count);
}

char *shader_for_chunks(double top_cells)
{
    GString *out = g_string_new(NULL);
    put_scale(out, "top_cells", top_cells);
    g_string_append(out, "void main() {\n"
                         "  setColor(vec3(0.45));\n"
                         "  setBoundingBoxBorderWidth(1.0);\n"
                         "  setPointMarkerColor(on_scale(float(prop_cells())));\n"
                         "  setPointMarkerSize(14.0);\n"
                         "  setPointMarkerBorderWidth(2.0);\n"
                         "}\n");
    return g_string_free(out, false);
}

/* A line is pushed back a little, so that the synapses on it are what one sees and picks. */
const char shader_for_cells[] =
    "#uicontrol vec3 colour_axon color(default=\"#e4002b\")\n"
    "#uicontrol vec3 colour_dendrites color(default=\"#14213d\")\n"
    "void main() {\n"
    "  gl_FragDepth = gl_FragCoord.z + 8.0 * fwidth(gl_FragCoord.z) + 1e-5;\n"
    "  emitRGB(axon > 0.5 ? colour_axon : colour_dendrites);\n"
    "}\n";

const char shader_for_picked_somata[] = "void main() {\n"
                                        "  setColor(vec3(1.0, 0.87, 0.0));\n"
                                        "  setPointMarkerSize(16.0);\n"
                                        "  setPointMarkerBorderWidth(2.0);\n"
                                        "}\n";
