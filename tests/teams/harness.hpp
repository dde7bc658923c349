#pragma once

#include <functional>
#include <source_location>
#include <string_view>
#include <tutti/team.hpp>

// Every rank runs every test, and the first failure ends the job.

using tutti::Team;
using Ints = std::vector<int>;
using Strings = std::vector<std::string>;

void expect(bool holds, std::source_location where = std::source_location::current());
/// Expects a TeamError whose message has `part` in it.
void expect_refusal(std::string_view part, const std::function<void()>& call,
                    std::source_location where = std::source_location::current());

/// A role, and the form in which a test is to call its operations.
struct Player {
  Team team;
  int role;
  int size;
  int last;
  bool asynchronous;
};

#define PLAY(player, ...) \
  ((player).asynchronous ? (player).team.async().__VA_ARGS__.get() : (player).team.__VA_ARGS__)

/// Two roles at each place: next to each other, or as far apart as can be.
std::vector<Team> paired_roles();
std::vector<Team> interleaved_roles();
/// Runs `test` for every role of teams of each layout, in both forms, with a thread for each role.
void on_every_layout(void (*test)(const Player&));

/// `count` numbers from `first` on.
Ints sequence(int first, int count);

void test_costs();
void test_exchanges();
void test_reductions();
void test_misuse();
void test_teams();
void test_futures();
/// Of a program that asks MPI for no threads.
void test_without_threads();
