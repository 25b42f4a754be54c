/* The wait graph, drawn twice: for a page, and in one column for a phone. Boxes stand in a grid and
 * clip their text, and arrows keep to the gaps between them, so that nothing can cover a label. */
#include "page/sections.h"

#include "page/graph.h"
#include "report/report.h"

enum { BOX_WIDTH = 272, BOX_HEIGHT = 112, GAP_X = 52, GAP_Y = 56, TRACK = 12, MARGIN = 4 };

struct box {
    int x, y, row;
    bool last; /* In its row. */
    int track; /* From 1: in the right margin, for the arrows that come to it by a detour. */
};

struct layout {
    struct box boxes[GRAPH_NODES];
    int width, height; /* Without the tracks... */
    int tracks;        /* ...of which there are so many. */
    const char *name;
};

static bool is_alone(const struct graph *graph, int node) {
    return (!node || graph->level[node - 1] != graph->level[node]) &&
           (node + 1 == graph->count || graph->level[node + 1] != graph->level[node]);
}

/* A level has rows of its own, but the links of a plain chain share theirs. */
static bool goes_with_previous(const struct graph *graph, int node) {
    return graph->level[node] == graph->level[node - 1] ||
           (is_alone(graph, node) && is_alone(graph, node - 1));
}

static struct layout lay_out(const struct graph *graph, int columns, const char *name) {
    struct layout layout = {.name = name};
    int sizes[GRAPH_NODES] = {0}, row = 0;
    for (int i = 0; i < graph->count; i++) {
        row += i && (!goes_with_previous(graph, i) || sizes[row] == columns);
        layout.boxes[i] = (struct box){
            .x = sizes[row]++ * (BOX_WIDTH + GAP_X), .y = row * (BOX_HEIGHT + GAP_Y), .row = row};
        layout.width = MAX(layout.width, layout.boxes[i].x + BOX_WIDTH);
        layout.height = layout.boxes[i].y + BOX_HEIGHT;
    }
    bool backwards = false;
    for (int i = 0; i < graph->count; i++) {
        struct box *box = &layout.boxes[i];
        int last_x = (sizes[box->row] - 1) * (BOX_WIDTH + GAP_X);
        /* What needs several rows winds through them, which keeps its arrows short. */
        if (i && box->row != box[-1].row)
            backwards = !backwards && goes_with_previous(graph, i);
        box->x = backwards ? last_x - box->x : box->x;
        box->last = box->x == last_x;
        box->x += (layout.width - BOX_WIDTH - last_x) / 2;
    }
    return layout;
}

static void put_detour(struct buf *out, struct layout *layout, const struct box *from,
                       struct box *to) {
    if (!to->track)
        to->track = ++layout->tracks;
    int track = layout->width + TRACK * (to->track + 1), bottom = from->y + BOX_HEIGHT;
    if (from->last)
        html(out, "M%d %d", from->x + BOX_WIDTH, bottom - BOX_HEIGHT / 3);
    else
        html(out, "M%d %dv%d", from->x + BOX_WIDTH - 2 * TRACK, bottom, GAP_Y / 4);
    if (to->last)
        html(out, "H%dV%dH%d", track, to->y + BOX_HEIGHT / 3, to->x + BOX_WIDTH);
    else
        html(out, "H%dV%dH%dV%d", track, to->y - GAP_Y / 3, to->x + BOX_WIDTH - 2 * TRACK, to->y);
}

/* Two that wait for each other get an arrow each, side by side. */
static void put_route(struct buf *out, struct layout *layout, int first, int second, bool mutual) {
    struct box *from = &layout->boxes[first], *to = &layout->boxes[second];
    int aside = !mutual ? 0 : first < second ? -TRACK : TRACK;
    int from_x = from->x + BOX_WIDTH / 2, to_x = to->x + BOX_WIDTH / 2;
    if (from == to) {
        html(out, "M%d %dc0 36 44 36 44 0", from->x + 2 * TRACK, from->y + BOX_HEIGHT);
    } else if (from->row == to->row && abs(first - second) == 1) {
        html(out, "M%d %dh%d", from->x + (from_x < to_x ? BOX_WIDTH : 0),
             from->y + BOX_HEIGHT / 2 + aside, from_x < to_x ? GAP_X : -GAP_X);
    } else if (from->row == to->row) {
        html(out, "M%d %dv%dH%dv%d", from_x + aside, from->y + BOX_HEIGHT, GAP_Y / 2 + aside / 2,
             to_x - aside, -(GAP_Y / 2 + aside / 2));
    } else if (abs(from->row - to->row) == 1) {
        int sign = to->row - from->row, lean = (to_x - from_x) / 5;
        int from_y = from->y + (sign > 0 ? BOX_HEIGHT : 0), to_y = from_y + sign * GAP_Y;
        from_x += aside + lean;
        to_x += aside - lean;
        html(out, "M%d %dC%d %d %d %d %d %dV%d", from_x, from_y, from_x, from_y + sign * GAP_Y / 2,
             to_x, from_y + sign * GAP_Y / 4, to_x, to_y - sign * TRACK, to_y);
    } else {
        put_detour(out, layout, from, to);
    }
    /* Arrows may pass beneath the last row. */
    if (from->y + BOX_HEIGHT >= layout->height &&
        (from == to || (abs(first - second) > 1 && (from->row == to->row || !from->last))))
        layout->height += GAP_Y * 2 / 3;
}

static void put_box(struct arena *arena, struct buf *out, const struct holdup *holdup,
                    const struct box *box, bool cut) {
    const char *who = holdup_text(arena, holdup), *site = report_site(arena, &holdup->place);
    const char *doing = as_sentence(arena, holdup->doing);
    html(out,
         "<foreignObject x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">"
         "<div class=\"node%s\"><div><b title=\"%s\">%s</b>",
         box->x, box->y, BOX_WIDTH, BOX_HEIGHT, holdup->at_fault ? " fault" : "", who, who);
    if (holdup->ranks.len < 2)
        html(out, "<small>%s</small>", holdup->host);
    if (holdup->at_fault)
        html(out, "<em class=\"tag\">at fault</em>");
    html(out, "</div><p title=\"%s\">%s%s</p>", doing, doing, cut ? " (for one not shown)" : "");
    html(out, "<span title=\"%s\">%s</span><code title=\"%s\">%s</code></div></foreignObject>\n",
         site, site, holdup->place.text, holdup->place.text);
}

static void put_picture(struct arena *arena, struct buf *out, const struct graph *graph,
                        struct layout layout) {
    SCOPED_BUF struct buf arrows = {0};
    for (int from = 0; from < graph->count; from++)
        for (int to = 0; to < graph->count; to++) {
            if (!graph->waits[from][to])
                continue;
            const char *kind = graph_in_cycle(graph, from, to) ? "cycle" : "plain";
            html(&arrows, "<path class=\"arrow %s%s\" marker-end=\"url(#%s-%s)\" d=\"", kind,
                 graph->indirect[from][to] ? " indirect" : "", layout.name, kind);
            put_route(&arrows, &layout, from, to, graph->waits[to][from]);
            html(&arrows, "\"/>\n");
        }
    int width = layout.width + (layout.tracks ? TRACK * (layout.tracks + 1) : 0) + 2 * MARGIN;
    html(out, "<svg class=\"graph %s\" width=\"%d\" viewBox=\"%d %d %d %d\">\n", layout.name, width,
         -MARGIN, -MARGIN, width, layout.height + 2 * MARGIN);
    for (int cycle = 0; cycle < 2; cycle++)
        html(out,
             "<marker id=\"%s-%s\" class=\"%s\" markerUnits=\"userSpaceOnUse\" markerWidth=\"12\" "
             "markerHeight=\"12\" refX=\"10\" refY=\"6\" orient=\"auto\">"
             "<path d=\"M0 0l12 6l-12 6z\"/></marker>\n",
             layout.name, cycle ? "cycle" : "plain", cycle ? "cycle" : "plain");
    buf_puts(out, buf_text(&arrows));
    for (int i = 0; i < graph->count; i++)
        put_box(arena, out, graph->nodes[i], &layout.boxes[i], graph->cut[i]);
    html(out, "</svg>\n");
}

void html_waits(struct arena *arena, struct buf *out, const struct gist *gist) {
    if (!gist->has_waits)
        return;
    struct graph graph = graph_of(&gist->casefile->waits);
    bool cycle = false;
    for (int i = 0; i < graph.count; i++)
        cycle |= graph.reaches[i][i];
    html(out, "<p class=\"lead\">An arrow points to whoever could end the wait.%s %s</p>\n<figure>",
         cycle ? " The thick ones form a cycle, in which each waits for another." : "",
         gist_staleness(arena, gist));
    put_picture(arena, out, &graph, lay_out(&graph, 3, "wide"));
    put_picture(arena, out, &graph, lay_out(&graph, 1, "narrow"));
    html(out, "</figure>\n");
    size_t hidden = gist->casefile->waits.len - (size_t)graph.count;
    if (hidden)
        html(out,
             "<p class=\"aside\">Not shown: %zu more, through which any dashed arrow passes.</p>\n",
             hidden);
}
