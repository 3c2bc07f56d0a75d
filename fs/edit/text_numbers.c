#include "edit/importer.h"
#include "format/printers/csv.h"

void text_numbers_init(struct text_numbers *numbers)
{
    *numbers = (struct text_numbers){g_hash_table_new(g_str_hash, g_str_equal),
                                     g_ptr_array_new_with_free_func(g_free),
                                     g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                                     g_array_new(false, true, sizeof(bsb_labelset))};
}

void text_numbers_clear(struct text_numbers *numbers)
{
    g_hash_table_unref(numbers->numbers);
    g_ptr_array_unref(numbers->texts);
    g_ptr_array_unref(numbers->labels);
    g_array_unref(numbers->labelsets);
}

int64_t text_number(struct text_numbers *numbers, const char *text)
{
    if (!text || !*text)
        return 0;
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers->numbers, text));
    if (!number) {
        char *copy = g_strdup(text);
        g_ptr_array_add(numbers->texts, copy);
        number = numbers->texts->len;
        g_hash_table_insert(numbers->numbers, copy, GUINT_TO_POINTER(number));
    }
    return number;
}

bsb_labelsets text_numbers_labelsets(struct text_numbers *numbers)
{
    g_array_set_size(numbers->labelsets, 1);
    for (unsigned i = 0; i < numbers->texts->len; i++) {
        GStrv labels = labels_split(numbers->texts->pdata[i]);
        bsb_labelset set = {i + 1, {g_strv_length(labels), (const char *const *)labels}};
        g_ptr_array_add(numbers->labels, labels);
        g_array_append_val(numbers->labelsets, set);
    }
    return (bsb_labelsets){numbers->labelsets->len, (const bsb_labelset *)numbers->labelsets->data};
}
