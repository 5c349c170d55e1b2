#include "target/table.h"

#include "proto/record.h"

void target_table_init(TargetTable *target_table, const Pb__Table *table, GDestroyNotify free_description)
{
    *target_table = (TargetTable){.table = table,
                                  .hash = g_str_hash(table->label),
                                  .types = g_new(LogicalType, table->n_columns),
                                  .identity = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                  .key_count = (guint)table->n_key,
                                  .map_inputs = g_ptr_array_new(),
                                  .scans = g_new0(ScanForm, table->n_columns),
                                  .uncompared = g_ptr_array_new(),
                                  .free = free_description};
    g_array_append_vals(target_table->identity, table->key, (guint)table->n_key);
    for (uint32_t i = 0; i < table->n_columns; i++) {
        target_table->types[i] = logical_type_of(table->columns[i]);
        if (!table_has_firm_key(table) && !table_has_in_key(table, i)) {
            g_array_append_val(target_table->identity, i);
        }
    }
}

void target_table_clear(TargetTable *target_table)
{
    g_ptr_array_unref(target_table->map_inputs);
    g_ptr_array_unref(target_table->uncompared);
    g_array_unref(target_table->identity);
    g_free(target_table->scans);
    g_free(target_table->types);
}

void target_table_free(TargetTable *target_table)
{
    if (target_table != NULL) {
        target_table->free(target_table);
    }
}
