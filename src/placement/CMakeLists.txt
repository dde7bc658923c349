tutti_layer(placement
            SOURCES annealing.cpp bands.cpp bisection.cpp contest.cpp curves.cpp first_cuts.cpp
                    folds.cpp graph.cpp grid.cpp halving.cpp lanes.cpp recognition.cpp score.cpp
                    search.cpp slots.cpp suggestion.cpp sweeps.cpp target.cpp tiles.cpp
            USES shape)
