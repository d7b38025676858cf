// Names with namespaces, template arguments, spaces and an operator.
#include "truth.h"

namespace mesh
{

template <typename Cell, int Rank> struct Grid {
    FRAME void relax(long ms) const
    {
        BURN("relax", ms);
    }
};

template <typename Target> struct Sweep {
    FRAME void operator()(const Target &target, long ms)
    {
        target.relax(ms);
    }
};

struct Solver {
    virtual void solve(long ms) = 0;
};

template <typename Cell> struct Multigrid : Solver {
    FRAME void solve(long ms) override
    {
        Sweep<Grid<Cell, 3>>()(Grid<Cell, 3>(), ms);
    }
};

} // namespace mesh

int main()
{
    mesh::Multigrid<unsigned char> solver;
    solver.solve(400);
    return 0;
}
