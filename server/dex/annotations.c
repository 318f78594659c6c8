// Which annotations stay, and copying those that do.
#include "dex/annotations.h"

static const struct {
    const char *name;
    dex_annotation_kind kind;
} KINDS[] = {
    {"dalvik/annotation/AnnotationDefault", ANNOTATION_ALWAYS},
    {"dalvik/annotation/NestHost", ANNOTATION_ALWAYS},
    {"dalvik/annotation/optimization/CriticalNative", ANNOTATION_ALWAYS},
    {"dalvik/annotation/optimization/DeadReferenceSafe", ANNOTATION_ALWAYS},
    {"dalvik/annotation/optimization/FastNative", ANNOTATION_ALWAYS},
    {"dalvik/annotation/optimization/NeverCompile", ANNOTATION_ALWAYS},
    {"dalvik/annotation/optimization/NeverInline", ANNOTATION_ALWAYS},
    {"dalvik/annotation/optimization/ReachabilitySensitive", ANNOTATION_ALWAYS},
    {"java/lang/annotation/Retention", ANNOTATION_ALWAYS},
    {"dalvik/annotation/Signature", ANNOTATION_SIGNATURE},
    {"dalvik/annotation/Throws", ANNOTATION_THROWS},
    {"dalvik/annotation/InnerClass", ANNOTATION_INNER_CLASS},
    {"dalvik/annotation/EnclosingClass", ANNOTATION_ENCLOSING_CLASS},
    {"dalvik/annotation/EnclosingMethod", ANNOTATION_ENCLOSING_METHOD},
    {"dalvik/annotation/MemberClasses", ANNOTATION_MEMBER_CLASSES},
    {"dalvik/annotation/NestMembers", ANNOTATION_CLASS_LIST},
    {"dalvik/annotation/PermittedSubclasses", ANNOTATION_CLASS_LIST},
    {"dalvik/annotation/Record", ANNOTATION_RECORD},
    {"dalvik/annotation/MethodParameters", ANNOTATION_METHOD_PARAMETERS},
    {"dalvik/annotation/SourceDebugExtension", ANNOTATION_SOURCE_DEBUG},
    {"kotlin/Metadata", ANNOTATION_KOTLIN_METADATA},
};

static dex_attributes choose_attributes(task *t, const rule_set *rules, bool compatible) {
    // ProGuard drops attributes while it obfuscates, so with -dontobfuscate they all stay.
    bool all = compatible && rules->dont_obfuscate && !rules->attributes.count;
#define KEEPS(name) (all || rules_keep_attribute(t, rules, name))
    return (dex_attributes){
        compatible || KEEPS("SourceFile"),
        KEEPS("Signature"),
        KEEPS("Exceptions"),
        KEEPS("InnerClasses") || KEEPS("EnclosingMethod"),
        KEEPS("MethodParameters"),
        rules_keep_attribute(t, rules, "SourceDebugExtension"),
        {{KEEPS("RuntimeInvisibleAnnotations"), KEEPS("RuntimeVisibleAnnotations")},
         {KEEPS("RuntimeInvisibleParameterAnnotations"),
          KEEPS("RuntimeVisibleParameterAnnotations")}},
        rules_keep_attribute(t, rules, "LocalVariableTable") ? DEX_WITH_LOCALS
        : rules->keeps_parameter_names                       ? DEX_WITH_PARAMETER_NAMES
                                                             : DEX_LINES_ONLY};
#undef KEEPS
}

void dex_annotations_create(dex_tracer *tracer, const rule_set *rules) {
    task *t = tracer->graph.task;
    const shake_model *model = &tracer->model->base;
    tracer->attributes = choose_attributes(t, rules, tracer->graph.compatible);
    tracer->annotation_kinds = ARENA_ZEROS(&t->keep, uint8_t, model->classes.count);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        uint32_t class = shake_class_named(model, bytes_of_text(KINDS[i].name));
        if (class != NO_INDEX)
            tracer->annotation_kinds[class] = (uint8_t)KINDS[i].kind;
    }
}

// In full mode, attributes stay only on what some keep rule matches.
static bool has_attributes(const dex_tracer *tracer, uint32_t item) {
    const shake_model *model = &tracer->model->base;
    if (tracer->graph.compatible)
        return true;
    if (item >= model->classes.count) {
        const shake_member *member = &model->members[item - model->classes.count];
        return member->traits & SHAKE_MATCHED || tracer->is_whole[member->holder];
    }
    const shake_class *class = &model->classes.items[item];
    return class->traits & SHAKE_MATCHED || class->access & SHAKE_ANNOTATION ||
           tracer->is_whole[item];
}

// Android makes its views and components with Java's reflection, so a rule that names only the
// constructors of one says nothing about Kotlin's.
static bool is_kept_only_for_android(const shake_model *model, uint32_t class) {
    if (!(model->classes.items[class].traits & SHAKE_EXTENDS_ANDROID))
        return false;
    SHAKE_EACH_MEMBER(member, model, class) {
        const shake_member *m = &model->members[member];
        if (m->traits & SHAKE_MATCHED && m->kind != SHAKE_INSTANCE_INITIALIZER)
            return false;
    }
    return true;
}

static bool needs_metadata(const dex_tracer *tracer, uint32_t class) {
    const shake_model *model = &tracer->model->base;
    return class < model->classes.count && (shake_class_is(&tracer->graph, class, SHAKE_EXAMINED) ||
                                            (model->classes.items[class].traits & SHAKE_MATCHED &&
                                             !is_kept_only_for_android(model, class)));
}

bool dex_annotation_may_stay(const dex_tracer *tracer, uint32_t item, dex_annotation_kind kind,
                             dex_annotation annotation, bool on_parameter) {
    const dex_attributes *kept = &tracer->attributes;
    bool by_attribute = false;
    switch (kind) {
    case ANNOTATION_ALWAYS:
    case ANNOTATION_CLASS_LIST:
    case ANNOTATION_RECORD:
        return true;
    case ANNOTATION_KOTLIN_METADATA:
        return kept->annotations[false][true] && needs_metadata(tracer, item);
    case ANNOTATION_ORDINARY:
        if (annotation.visibility == DEX_VISIBLE_TO_SYSTEM)
            return true;
        by_attribute =
            kept->annotations[on_parameter][annotation.visibility == DEX_VISIBLE_AT_RUN_TIME];
        break;
    case ANNOTATION_SIGNATURE:
        by_attribute = kept->signatures;
        break;
    case ANNOTATION_THROWS:
        by_attribute = kept->exceptions;
        break;
    case ANNOTATION_METHOD_PARAMETERS:
        by_attribute = kept->method_parameters;
        break;
    case ANNOTATION_SOURCE_DEBUG:
        by_attribute = kept->source_debug;
        break;
    default:
        by_attribute = kept->inner_classes;
        break;
    }
    return by_attribute && has_attributes(tracer, item);
}

// Returns false if no class is left in the list.
static bool copy_class_list(task *t, const dex_tracer *tracer, const dex_file *file,
                            dex_annotation annotation, const dex_transcoder *to) {
    cursor in = dex_cursor(t, file, annotation.offset + 1, "an annotation");
    cursor_uleb(&in);
    if (cursor_uleb(&in) != 1)
        return false;
    uint32_t name = cursor_uleb(&in);
    index_vector types = {0};
    for (uint32_t count =
             dex_read_value(&in, &file->scope).type == DEX_VALUE_ARRAY ? cursor_uleb(&in) : 0;
         count; count--) {
        dex_value value = dex_read_value(&in, &file->scope);
        if (value.type != DEX_VALUE_TYPE)
            return false;
        uint32_t class = dex_type_class(tracer->model, file, (uint32_t)value.number);
        // Reflection expects a listed member to name its owner in turn.
        bool is_member =
            tracer->annotation_kinds[dex_type_class(tracer->model, file, annotation.type)] ==
            ANNOTATION_MEMBER_CLASSES;
        if (dex_class_stays(tracer, class) &&
            (!is_member || !shake_is_program(&tracer->model->base, class) ||
             has_attributes(tracer, class)))
            VECTOR_PUSH(&t->scratch, types, (uint32_t)value.number);
    }
    if (!types.count)
        return false;
    buffer_uleb(to->out, to->map(to->context, DEX_TYPE_ID, annotation.type));
    buffer_uleb(to->out, 1);
    buffer_uleb(to->out, to->map(to->context, DEX_STRING_ID, name));
    buffer_u8(to->out, DEX_VALUE_ARRAY);
    buffer_uleb(to->out, types.count);
    for (uint32_t i = 0; i < types.count; i++)
        dex_put_index_value(to->out, DEX_VALUE_TYPE,
                            to->map(to->context, DEX_TYPE_ID, types.items[i]));
    return true;
}

bool dex_copy_kept_annotation(task *t, const dex_tracer *tracer, uint32_t item,
                              const dex_file *file, dex_annotation annotation, bool on_parameter,
                              const dex_transcoder *to) {
    uint32_t class = dex_type_class(tracer->model, file, annotation.type);
    if (class == NO_INDEX || !dex_class_stays(tracer, class))
        return false;
    dex_annotation_kind kind = tracer->annotation_kinds[class];
    if (!dex_annotation_may_stay(tracer, item, kind, annotation, on_parameter) ||
        (kind == ANNOTATION_KOTLIN_METADATA &&
         (item >= tracer->model->base.classes.count || !tracer->is_whole[item])))
        return false;
    bool names_outer_class = kind == ANNOTATION_INNER_CLASS || kind == ANNOTATION_ENCLOSING_CLASS;
    if (names_outer_class && item < tracer->model->base.classes.count &&
        !dex_class_stays(tracer, tracer->outer_class[item]))
        return false;
    buffer_u8(to->out, annotation.visibility);
    if (kind == ANNOTATION_MEMBER_CLASSES || kind == ANNOTATION_CLASS_LIST)
        return copy_class_list(t, tracer, file, annotation, to);
    cursor in = dex_cursor(t, file, annotation.offset + 1, "an annotation");
    dex_copy_annotation(&in, &file->scope, to);
    return true;
}
