// Each line that has a comment must fail to compile with that message, and with no other error.

#include <set>
#include <tutti/team.hpp>

struct Point {
  int x, y;
};
struct Named {
  std::string name;
};
struct Body {
  int* begin() { return position; }
  int* end() { return position + 3; }
  int position[3], id;
} body;
double narrow(float, float) noexcept;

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
  team.allreduce(1.5, [](int a, int b) { return a + b; });  // would convert
  team.allreduce(1.5, [](int a, int) { return 1.0 * a; });  // would convert
  team.scan(doubles, tutti::commutative(narrow));           // would convert
  team.allreduce(std::vector<long>{}, std::plus<int>{});    // would convert
  team.allreduce(1.5, std::less<>{});                       // would convert
  team.allreduce(1, std::less<>{});                         // would convert
  team.allreduce(ints[0], ints[1], tutti::sum);             // not a single value
  team.allgatherv(Body{});                                  // is one value
  team.allgather(ints, body);                               // must be a span, array or vector
}
