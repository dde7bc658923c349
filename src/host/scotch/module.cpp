#include "host/scotch/module.hpp"

// scotch.h needs these first.
#include <cstdint>
#include <cstdio>
#include <type_traits>
// clang-format off
#include <scotch.h>
// clang-format on

static_assert(std::is_same_v<SCOTCH_Num, int>, "Tutti needs Scotch's build with 32-bit numbers");

// Scotch leaves these to its user. Its calls also return a failure, and the caller has another way.
// NOLINTBEGIN(readability-identifier-naming)
void SCOTCH_errorPrint(const char* /*format*/, ...) {}
void SCOTCH_errorPrintW(const char* /*format*/, ...) {}
// NOLINTEND(readability-identifier-naming)

namespace {

/// The best of three multilevel cuts, two refined everywhere and one by diffusion in a band. The
/// balance is loose, as that finds shorter cuts and the caller makes the sizes exact. It is spelt
/// with no decimal point, because Scotch reads and writes numbers in the program's locale.
#define TUTTI_REFINE "f{bal=3e-2,move=160}"
#define TUTTI_COARSEN "low=h{pass=10}" TUTTI_REFINE
#define TUTTI_WHOLE "m{vert=40," TUTTI_COARSEN ",asc=" TUTTI_REFINE "}"
#define TUTTI_BAND \
  "m{vert=120," TUTTI_COARSEN ",asc=b{bnd=(d{pass=40}|)" TUTTI_REFINE ",org=" TUTTI_REFINE "}}"
constexpr const char* strategy_text =
    "r{bal=3e-2,sep=" TUTTI_WHOLE "|" TUTTI_WHOLE "|" TUTTI_BAND "}";

/// One of Scotch's objects, from its start to its end.
template <class T, auto Start, auto End>
struct Scoped {
  Scoped() : started(Start(&value) == 0) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() {
    if (started) End(&value);
  }

  T value{};
  bool started;
};

using Context = Scoped<SCOTCH_Context, SCOTCH_contextInit, SCOTCH_contextExit>;
using Graph = Scoped<SCOTCH_Graph, SCOTCH_graphInit, SCOTCH_graphExit>;
using Strategy = Scoped<SCOTCH_Strat, SCOTCH_stratInit, SCOTCH_stratExit>;

/// Left alone, Scotch starts a thread for each core, and carries its random state from call to
/// call.
bool make_repeatable(SCOTCH_Context& context) {
  if (SCOTCH_contextRandomClone(&context) != 0) return false;
  SCOTCH_contextRandomSeed(&context, 1);
  return SCOTCH_contextThreadSpawn(&context, 1, nullptr) == 0;
}

}  // namespace

bool tutti_scotch_bisect(int vertices, const int* starts, const int* neighbours,
                         const int* edge_weights, const int* vertex_weights, int* parts) {
  Context context;
  Strategy strategy;
  Graph graph;
  Graph in_context;
  return context.started && strategy.started && graph.started && in_context.started &&
         make_repeatable(context.value) &&
         SCOTCH_stratGraphMap(&strategy.value, strategy_text) == 0 &&
         SCOTCH_graphBuild(&graph.value, 0, vertices, starts, nullptr, vertex_weights, nullptr,
                           starts[vertices], neighbours, edge_weights) == 0 &&
         SCOTCH_contextBindGraph(&context.value, &graph.value, &in_context.value) == 0 &&
         SCOTCH_graphPart(&in_context.value, 2, &strategy.value, parts) == 0;
}
