/* Shows nested values as arguments with keys such as "debug.frame.layers[2]". Each call returns false to stop. */
#pragma once

#include "format/proto/packet_args.h"

/* What is deeper is left out, and a longer key is cut. */
enum { MAX_ARG_DEPTH = 64, MAX_KEY_BYTES = 2048 };

struct arg_tree {
    const struct stored_packet *packet;
    struct arg_visitor visitor;
    unsigned depth;
    size_t key_size;
    char key[MAX_KEY_BYTES];
};

/* These make the key of what lies under the first `stem` bytes of the present one. */
void arg_tree_name(struct arg_tree *tree, size_t stem, struct str name);
void arg_tree_index(struct arg_tree *tree, size_t stem, size_t index);

static inline struct str arg_tree_key(const struct arg_tree *tree)
{
    return (struct str){tree->key, tree->key_size};
}

/* A DebugAnnotation, under its name. */
bool arg_tree_annotation(struct arg_tree *tree, size_t stem, struct str annotation);

/* The fields of a message that the packet's types describe, and that `wanted` is true of, if it is given. */
bool arg_tree_message(struct arg_tree *tree, string_id type, struct str message, bool (*wanted)(uint32_t number));

/* An interned SourceLocation's fields. */
bool arg_tree_location(struct arg_tree *tree, size_t stem, uint64_t iid);
