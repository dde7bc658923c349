#include "machine/topology.hpp"

namespace tutti::machine {
namespace {

/// Cable i leads from host i up to the switch.
class Star final : public Topology {
 public:
  explicit Star(int hosts) : hosts_(hosts) {}

  Shape shape() const override { return {Shape::Kind::flat, {hosts_}}; }
  std::int64_t number_bound() const override { return hosts_ + 1; }
  Cable cable(std::int64_t number) const override { return {number, hosts_}; }
  std::string switch_name(std::int64_t /*number*/) const override { return "switch"; }

  /// No link is used twice, even by a host that sends to itself.
  void walk(int from, int to, Trail& trail) const override {
    if (from != hosts_) {
      trail.visit(from);
      trail.cross(from, Direction::up);
    }
    if (trail.has_backbone) trail.add(0, LinkRole::backbone);
    if (to != hosts_) {
      if (to != from || trail.split_duplex) trail.cross(to, Direction::down);
      if (to != from) trail.visit(to);
    }
  }

 private:
  int hosts_;
};

}  // namespace

std::unique_ptr<Topology> make_star(int hosts) { return std::make_unique<Star>(hosts); }

}  // namespace tutti::machine
