import * as vscode from "vscode";

/**
 * One text input above a list of rows that typing does not filter. Enter picks the first row
 * unless the user has moved. The text is returned even if the form is dismissed.
 */
export function showForm<Row extends vscode.QuickPickItem>(
  title: string,
  placeholder: string,
  text: string,
  rows: Row[],
): Promise<{ text: string; row: Row | undefined }> {
  const form = vscode.window.createQuickPick<Row>();
  Object.assign(form, { title, placeholder, value: text, ignoreFocusOut: true });
  form.items = rows.map((row) => ({ ...row, alwaysShow: true }));
  const focusFirst = () => (form.activeItems = form.items.slice(0, 1));
  focusFirst();
  form.onDidChangeValue(focusFirst);
  return new Promise((resolve) => {
    let row: Row | undefined;
    form.onDidAccept(() => {
      const chosen = form.selectedItems[0];
      row = chosen && rows[form.items.indexOf(chosen)];
      form.hide();
    });
    form.onDidHide(() => {
      resolve({ text: form.value, row });
      form.dispose();
    });
    form.show();
  });
}
