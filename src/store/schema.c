#include "store/schema.h"

#include "base/compiler.h"

#define TABLE(id, name, doc) static const struct column_schema columns_of_##id[] = {
#define ROW_ID(name, doc) {name, doc, COLUMN_ROW_ID, 0},
#define COLUMN(id, name, type, doc) {name, doc, COLUMN_##type, id},
#define ALIAS(id, name, doc) {name, doc, COLUMN_ALIAS, id},
#define END_TABLE(id)                                                                                                  \
    }                                                                                                                  \
    ;
#include "store/tables/all.def"

const struct table_schema table_schemas[TABLE_COUNT] = {
#define TABLE(id, name, doc) {name, doc, columns_of_##id, COUNT_OF(columns_of_##id), id##_COLUMN_COUNT},
#define ROW_ID(name, doc)
#define COLUMN(id, name, type, doc)
#define ALIAS(id, name, doc)
#define END_TABLE(id)
#include "store/tables/all.def"
};

const struct column_schema *schema_resolve(const struct table_schema *table, const struct column_schema *column)
{
    if (column->type != COLUMN_ALIAS)
        return column;
    const struct column_schema *target = table->columns;
    while (target->type == COLUMN_ROW_ID || target->type == COLUMN_ALIAS || target->stored != column->stored)
        target++;
    return target;
}
