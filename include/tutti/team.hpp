// Teams: typed collective operations over MPI. docs/teams.md is the manual.
#pragma once

#if __cplusplus < 202002L
#error "<tutti/team.hpp> needs C++20: compile with -std=c++20"
#else

#include <tutti/team/error.hpp>
#include <tutti/team/finish.hpp>
#include <tutti/team/future.hpp>
#include <tutti/team/operators.hpp>
#include <tutti/team/roster.hpp>
#include <tutti/team/team.hpp>

#endif
