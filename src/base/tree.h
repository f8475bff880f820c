/* tree.h - glibc's binary trees, with twalk_r even before glibc 2.30. */
#pragma once

#include <search.h>

#if !__GLIBC_PREREQ(2, 30)
static __thread struct tree_walk {
    void (*visit)(const void *node, VISIT order, void *data);
    void *data;
} current_tree_walk;

static inline void visit_for_current_walk(const void *node, VISIT order, int depth)
{
    (void)depth;
    current_tree_walk.visit(node, order, current_tree_walk.data);
}

static inline void twalk_r(const void *root, void (*visit)(const void *node, VISIT order, void *data), void *data)
{
    struct tree_walk outer = current_tree_walk;
    current_tree_walk = (struct tree_walk){visit, data};
    twalk(root, visit_for_current_walk);
    current_tree_walk = outer;
}
#endif
