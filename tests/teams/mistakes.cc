// Each line that has a comment must fail to compile with that message, and with no other error.

#include <set>
#include <tutti/team.hpp>

struct Point {
  int x, y;
};
struct Named {
  std::string name;
};

void mistakes(const tutti::Team& team, std::vector<int>& ints, const std::vector<int>& constant,
              std::vector<double>& doubles, std::set<int>& set, const int fixed) {
  team.allgather(&ints);                                    // cannot send this type
  team.gather(Named{}, 0);                                  // cannot send this type
  team.allgatherv(std::vector<const char*>{});              // cannot send this type
  team.allgatherv(1);                                       // not a single value
  team.bcast(fixed, 0);                                     // must not be const
  team.bcast(std::span(constant), 0);                       // must not be const
  team.allgather(ints, doubles);                            // the same element type
  team.allgather(ints, constant);                           // that is not const
  team.allgather(ints, set);                                // must be a span, array or vector
  team.async().allgather(ints, std::vector<int>(4));        // must not be a temporary
  team.allreduce(1.0, tutti::bit_or);                       // Bitwise ones need integers
  team.allreduce(doubles, tutti::logical_and);              // logical ones bool or integers
  team.allreduce(Point{}, tutti::sum);                      // a struct needs its own
  team.index_of_max(Point{});                               // a struct needs its own
  team.allreduce(1, [](int one) { return one; });           // must take two elements
  team.allreduce(std::string(), tutti::sum);                // only elements of a fixed size
  team.scan(std::vector<std::vector<int>>{}, tutti::sum);   // only elements of a fixed size
}
